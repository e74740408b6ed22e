_target_: gntk_bench.methods.baselines.mlp.MLP
