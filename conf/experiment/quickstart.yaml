# @package _global_
# Sum against mean aggregation, each as a network and as a kernel, on generated data.
protocol:
  folds: 3
recipe:
  epochs: 10
  halve_every: 2  # at a high rate, one epoch's score can be far from the next's

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      arch: gin,gcn
      method: gnn,gntk
