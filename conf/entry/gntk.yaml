# @package _global_
defaults:
  - override /method: gntk
  - override /search: paper
