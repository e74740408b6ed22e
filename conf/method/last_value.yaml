_target_: gntk_bench.methods.baselines.last_value.LastValue
