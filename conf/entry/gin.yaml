# @package _global_
defaults:
  - override /method: gnn
  - override /arch: gin

presets:  # GIN's authors average over the nodes of a social network
  pool: {imdb_binary: mean, imdb_multi: mean, collab: mean}
arch:
  pool: ${oc.select:presets.pool.${hydra:runtime.choices.dataset},sum}
