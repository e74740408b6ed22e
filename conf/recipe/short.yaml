# GIN's authors' recipe, on a budget of 400 steps a training.
width: 64
batch_norm: true
dropout: 0.5
learn_eps: false
learning_rate: 0.01
halve_every: 5
epochs: 20
steps_per_epoch: 20
batch_size: 32
weight_decay: 0.0
validation: 0.0
patience: 20
average_over: 0.0
scaled_start: false
node_dropout: 0.5
node_batch_norm: false
