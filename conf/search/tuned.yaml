# Two depths for every method that reads an architecture, and for networks 16 recipes with each.
blocks: [2, 4]
learning_rate: [0.003, 0.001]
width: [32, 128]
dropout: [0.0, 0.3]
weight_decay: [0.03, 0.3]
