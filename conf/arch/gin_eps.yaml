# gin, with eps fixed at 0.5
defaults:
  - gin
  - _self_

self_weight: 1.5
