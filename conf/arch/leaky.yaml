# kipf, with a leaky ReLU
defaults:
  - kipf
  - _self_

negative_slope: 0.2
