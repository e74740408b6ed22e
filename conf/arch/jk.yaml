# gcn, read out at every depth (Xu et al. 2018)
defaults:
  - gcn
  - _self_

jumping_knowledge: true
