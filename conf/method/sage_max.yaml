_target_: gntk_bench.methods.baselines.sage_max.SageMax
layers: 4
