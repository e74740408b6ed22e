defaults:
  - own_network
  - _self_

network:
  _target_: my_methods.AttentionNetwork
  width: 32
