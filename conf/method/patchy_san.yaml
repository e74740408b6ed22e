_target_: gntk_bench.methods.baselines.patchy_san.PatchySAN
field_size: 10
rate_factor: 0.3  # multiplies recipe.learning_rate
