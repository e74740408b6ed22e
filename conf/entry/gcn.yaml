# @package _global_
defaults:
  - override /method: gnn
  - override /arch: gcn
