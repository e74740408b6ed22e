_target_: gntk_bench.methods.classifiers.SVM
smallest: 1.0e-2  # the range of C
largest: 1.0e+4
count: ${protocol.grid_size}
max_iter: 500000  # where libsvm stops
solver: auto  # piqp takes over where libsvm stalls; libsvm: alone, as under protocol=paper
