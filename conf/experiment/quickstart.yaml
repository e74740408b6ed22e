# @package _global_
# A GIN against its kernel and a constant, on generated data.
protocol:
  folds: 5

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      method: gnn,gntk,constant
