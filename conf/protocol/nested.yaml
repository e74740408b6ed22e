# Chooses on inner splits of each training set, and tests once.
defaults:
  - /splits@_here_
  - _self_

_target_: gntk_bench.evaluation.protocols.Nested
inner_folds: 3
race: true  # drop hopeless kernels and values of C early, by training labels alone
scalings: [mean_diagonal, cosine]
grid_size: 13  # values of the classifier's C or penalty
