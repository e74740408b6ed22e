# @package _global_
# GIN against its kernel on IMDB-B: one setting, and a whole search. Du et al. have 19 minutes to 2.
defaults:
  - timing_reduced
  - override /recipe: paper
  - _self_

hydra:
  sweeper:
    params:
      search: fixed,paper
