_target_: gntk_bench.methods.twin.TwinMethod
step_size: 0.5  # the learning rate, in units of one over the kernel's largest eigenvalue
batch_size: null  # null: the whole training set at every step
