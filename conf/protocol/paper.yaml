# Reports the best mean test score, as the paper does: selected on the test folds.
defaults:
  - /splits@_here_
  - _self_

_target_: gntk_bench.evaluation.protocols.Paper
scalings: [smallest_entry, cosine]
grid_size: 120  # values of the classifier's C or penalty
