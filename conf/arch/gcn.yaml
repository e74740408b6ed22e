# The GCN of Du et al. (2019): a mean over each node and its neighbours
blocks: 4
mlp_layers: 1
aggregate: mean
jumping_knowledge: false
