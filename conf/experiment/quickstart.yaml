# @package _global_
# Sum against mean aggregation, each as a network and as a kernel, on generated data.
protocol:
  folds: 3

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      arch: gin,gcn
      method: gnn,gntk
