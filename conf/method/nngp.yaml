_target_: gntk_bench.methods.baselines.nngp.NNGP
