# @package _global_
# table1, with 400 steps a training and 13 values of C.
defaults:
  - override /recipe: short

protocol:
  grid_size: 13

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      dataset: mutag,ptc,imdb_binary,imdb_multi,proteins,nci1,collab
      entry: gcn,sage_max,patchy_san,dgcnn,gin,wl,awl,retgk,gntk
      protocol: paper,nested
