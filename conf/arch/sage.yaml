# GraphSAGE with the mean aggregator (Hamilton et al. 2017): a node and its neighbours' mean
blocks: 2
mlp_layers: 1
aggregate: [self, mean]
self_weight: 0
