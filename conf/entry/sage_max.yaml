# @package _global_
defaults:
  - override /method: sage_max
