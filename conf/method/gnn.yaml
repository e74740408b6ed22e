_target_: gntk_bench.methods.gnn.GNNMethod
