_target_: gntk_bench.methods.baselines.retgk.RetGK
steps: 50
powers: [1]  # of the MMD: 1 is a Laplacian kernel, 2 a Gaussian; the run chooses
exact_up_to: 50000  # nodes in the whole data set
random_features: 200  # beyond that
