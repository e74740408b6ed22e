# Xu et al. (2019)
blocks: 4
mlp_layers: 2
aggregate: sum
jumping_knowledge: true
