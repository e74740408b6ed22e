_target_: gntk_bench.methods.baselines.morgan_forest.MorganForest
radius: 2  # bonds from each atom
bits: 2048
trees: 200
