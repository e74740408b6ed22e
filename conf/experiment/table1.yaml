# @package _global_
# Table 1 of Du et al., under their protocol and nested: 17,500 steps a training, 120 values of C.
defaults:
  - table1_reduced
  - override /recipe: paper
  - _self_

protocol:
  grid_size: 120
