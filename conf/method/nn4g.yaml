_target_: gntk_bench.methods.baselines.nn4g.NN4G
layers: 4  # the last sees one hop fewer than this
rate_factor: 0.3  # multiplies recipe.learning_rate
