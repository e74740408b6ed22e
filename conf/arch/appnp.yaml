# APPNP's personalised PageRank (Gasteiger et al. 2019), before its two-layer MLP and not after
blocks: 1
mlp_layers: 1
aggregate:
  _target_: gntk_bench.propagation.pagerank
  teleport: 0.1
  steps: 10
  threshold: 0.0  # entries below this are dropped; a large graph needs one above zero
