_target_: gntk_bench.methods.gntk.GNTKMethod
