_target_: gntk_bench.methods.baselines.awl.AnonymousWalks
length: 10
samples: 10000  # walks from each graph
widths: [0.25, 1, 4]  # of the RBF kernel, in median distances; the run chooses
