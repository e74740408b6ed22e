_target_: gntk_bench.methods.baselines.gae.GAEMethod
variational: false
rate_factor: 3.0  # times recipe.learning_rate; its authors use 0.01
