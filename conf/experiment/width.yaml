# @package _global_
# Trained twins approach the kernel's own gradient descent as they widen: Figure 4 of Du et al.
defaults:
  - override /dataset: mutag
  - override /method: twin
  - override /study: width

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      arch: gin,kipf
