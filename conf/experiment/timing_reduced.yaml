# @package _global_
# timing, with 400 steps a training and a search of six architectures.
defaults:
  - override /dataset: imdb_binary
  - override /protocol: paper
  - override /recipe: short

cache:
  enabled: false

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      search: fixed,quick
      method: gnn,gntk
