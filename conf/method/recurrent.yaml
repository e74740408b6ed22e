_target_: gntk_bench.methods.baselines.recurrent.Recurrent
contraction: 0.8
rate_factor: 0.3  # multiplies recipe.learning_rate
