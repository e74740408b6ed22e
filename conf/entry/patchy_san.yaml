# @package _global_
defaults:
  - override /method: patchy_san
