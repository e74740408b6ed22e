# Ridge on each member's kernel, averaged by weights chosen inside each training set.
# A gntk or nngp member takes the keys of arch, and has jumping knowledge unless it says otherwise.
_target_: gntk_bench.methods.blend.Blend
members:
  - {kernel: gntk, aggregate: sum, blocks: 1, mlp_layers: 2}
  - {kernel: gntk, aggregate: sum, blocks: 1, mlp_layers: 2, scaling: cosine}
  - {kernel: gntk, aggregate: sum, blocks: 1, mlp_layers: 2, laplacian: true}
  - {kernel: gntk, aggregate: sum, blocks: 2, mlp_layers: 2}
  - {kernel: gntk, aggregate: sum, blocks: 2, mlp_layers: 2, scaling: cosine}
  - {kernel: gntk, aggregate: sum, blocks: 4, mlp_layers: 2}
  - {kernel: gntk, aggregate: sum, blocks: 4, mlp_layers: 2, scaling: cosine}
  - {kernel: gntk, aggregate: sum, blocks: 4, mlp_layers: 2, scaling: cosine, laplacian: true}
  - {kernel: gntk, aggregate: mean, blocks: 2}
  - {kernel: gntk, aggregate: mean, blocks: 2, scaling: cosine}
  - {kernel: gntk, aggregate: mean, blocks: 2, laplacian: true}
  - {kernel: gntk, aggregate: mean, blocks: 9}
  - {kernel: gntk, aggregate: mean, blocks: 9, scaling: cosine}
  - {kernel: gntk, aggregate: mean, blocks: 9, scaling: cosine, laplacian: true}
  - {kernel: wl_oa, height: 1}
  - {kernel: wl_oa, height: 1, scaling: cosine}
  - {kernel: wl_oa, height: 5}
  - {kernel: wl_oa, height: 5, scaling: cosine}
  # For molecules only.
  - {kernel: morgan, radius: 2}
  - {kernel: gntk, features: atoms, aggregate: sum, blocks: 1, mlp_layers: 2}
  - {kernel: gntk, features: atoms, aggregate: sum, blocks: 1, mlp_layers: 2, laplacian: true}
  - {kernel: gntk, features: atoms, aggregate: sum, blocks: 2, mlp_layers: 2}
  - {kernel: gntk, features: atoms, aggregate: mean, blocks: 2}
  - {kernel: gntk, features: atoms, aggregate: mean, blocks: 2, laplacian: true}
