# GIN's authors' full budget: 17,500 steps a training.
defaults:
  - short
  - _self_

halve_every: 50
epochs: 350
steps_per_epoch: 50
