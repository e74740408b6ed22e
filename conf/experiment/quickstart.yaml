# @package _global_
# A GIN against its kernel and two baselines, on generated data.
protocol:
  folds: 5

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      method: gnn,gntk,wl,constant
