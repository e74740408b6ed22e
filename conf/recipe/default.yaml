# Trains until the score on a validation split stops improving, and keeps the best weights.
# The rate stays constant, so a plateau is not the schedule's doing. Averaging the weights removes
# the noise that a decay would.
width: 64
batch_norm: true
dropout: 0.0
learn_eps: false
learning_rate: 0.003
halve_every: null  # epochs; null: never
epochs: null  # null: until the plateau, and at most 200; a number: exactly that many
steps_per_epoch: null  # null: about one pass over the training set, and up to five over a small one
batch_size: 32
weight_decay: 0.03
validation: 0.1  # the share of each training set that is held out
patience: 30  # the fewest epochs without a gain that make a plateau
average_over: 8.0  # epochs
scaled_start: true
# For nodes, edges and links, in place of dropout and batch_norm:
node_dropout: 0.5
node_batch_norm: false
