_target_: gntk_bench.methods.baselines.wl_oa.WLOptimalAssignment
heights: [1, 2, 3, 4, 5, 6]  # rounds of refinement; the run chooses
