# @package _global_
# How many pairs of non-isomorphic graphs can each method not tell apart? For your own graphs, add
# dataset=file dataset.path=graphs.g6
defaults:
  - override /dataset: pairs
  - override /study: expressivity

cache:
  enabled: false

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      method: gntk,nngp,gnn,wl,wl_oa,retgk,awl,bag_of_nodes,sage_max,dgcnn,patchy_san,recurrent,nn4g,second_order
      arch: gin,gcn
