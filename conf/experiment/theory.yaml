# @package _global_
# Section 4 of Du et al.: labels from equation 3 on real graphs, and both sides of each theorem.
defaults:
  - override /dataset: nci1
  - override /arch: unit
  - override /study: theory

hydra:
  mode: MULTIRUN
