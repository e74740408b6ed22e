# Your own network: method.network._target_=my_module.MyNet. Add its arguments with a plus.
_target_: gntk_bench.methods.own_network.OwnNetwork
network:
  _target_: ???
