# Your own kernel: method.kernel._target_=my_module.my_kernel. Add its arguments with a plus.
_target_: gntk_bench.methods.own_kernel.OwnKernel
kernel:
  _target_: ???
