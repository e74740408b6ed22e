# The simple GNN of Du et al., section 4: c_u scales the aggregated features to unit length
blocks: 1
mlp_layers: 1
aggregate: unit
