# @package _global_
# The blocks and the graphs that a modular GCN needs to learn a graph moment, beside a dense network.
defaults:
  - override /dataset: erdos_renyi
  - override /arch: modular
  - override /method: gnn
  - override /study: moments

hydra:
  mode: MULTIRUN
