# @package _global_
# The primer's table of generalisation bounds, beside the gap of GCNs of growing depth and width.
defaults:
  - override /dataset: nci1
  - override /arch: kipf
  - override /method: gnn
  - override /study: bounds

arch:
  pool: mean

hydra:
  mode: MULTIRUN
