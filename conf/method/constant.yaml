_target_: gntk_bench.methods.baselines.constant.Constant
