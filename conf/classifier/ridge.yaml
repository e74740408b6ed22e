_target_: gntk_bench.methods.classifiers.Ridge
smallest: 1.0e-6  # the range of the penalty
largest: 1.0e+2
count: ${protocol.grid_size}
