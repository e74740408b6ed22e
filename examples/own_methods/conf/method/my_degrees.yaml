defaults:
  - own_kernel
  - _self_

kernel:
  _target_: my_methods.degree_kernel
  largest: 10
