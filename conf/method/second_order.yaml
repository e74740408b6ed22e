_target_: gntk_bench.methods.baselines.second_order.SecondOrder
blocks: 2
width: 16
rate_factor: 0.3  # multiplies recipe.learning_rate
