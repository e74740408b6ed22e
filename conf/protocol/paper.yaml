# Reports the best mean test score, as the paper does: selected on the test folds.
_target_: gntk_bench.evaluation.protocols.Paper
folds: null  # null: the published folds where there are some, and 10 drawn ones elsewhere
scalings: [smallest_entry, cosine]
grid_size: 120  # values of the classifier's C or penalty
