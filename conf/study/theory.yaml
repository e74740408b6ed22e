_target_: gntk_bench.studies.theory.Theory
alphas: [1, 1, 0.5]  # equation 3's, for the powers 1, 2, 4
sizes: [16, 32, 64, 128, 256, 512, 1024]
test_size: 500
