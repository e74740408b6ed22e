# The primer's modular GCN (Ramesh Kumar 2021): three rules, and a residual connection
blocks: 3
mlp_layers: 1
aggregate: [sum, mean, symmetric, self]
self_weight: 0
