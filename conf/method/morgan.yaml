_target_: gntk_bench.methods.baselines.morgan.Morgan
radius: 2  # bonds from each atom
bits: 2048
