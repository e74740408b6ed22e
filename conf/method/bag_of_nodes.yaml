_target_: gntk_bench.methods.baselines.bag_of_nodes.BagOfNodes
widths: [0.25, 1, 4]  # of the RBF kernel, in median distances; the run chooses
