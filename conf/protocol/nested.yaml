# Chooses on inner splits of each training set, and tests once.
_target_: gntk_bench.evaluation.protocols.Nested
folds: null  # null: the published folds where there are some, and 10 drawn ones elsewhere
inner_folds: 3
scalings: [mean_diagonal, cosine]
grid_size: 13  # values of the classifier's C or penalty
