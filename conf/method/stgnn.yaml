_target_: gntk_bench.methods.baselines.stgnn.STGNN
layers: 1  # convolutions at each time
