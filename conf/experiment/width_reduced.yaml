# @package _global_
# width, on 50 graphs, with two blocks and fewer steps.
defaults:
  - width
  - _self_

subsample: 50
arch:
  blocks: 2
study:
  widths: [8, 32, 128, 512]
  steps: 200
