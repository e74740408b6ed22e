# kipf with no nonlinearity: the function of a simplified GCN (Wu et al. 2019)
defaults:
  - kipf
  - _self_

negative_slope: 1
