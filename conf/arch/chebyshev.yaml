# Defferrard et al. (2016): spectral filters that are polynomials of degree 2 in the Laplacian
blocks: 2
mlp_layers: 1
aggregate:
  - self
  - {_target_: gntk_bench.propagation.chebyshev, order: 1}
  - {_target_: gntk_bench.propagation.chebyshev, order: 2}
self_weight: 0
