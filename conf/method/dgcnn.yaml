_target_: gntk_bench.methods.baselines.dgcnn.DGCNN
percentile: 60  # of the graphs' sizes: how many nodes to keep. Its authors use 90 for social networks.
rate_factor: 0.1  # multiplies recipe.learning_rate
