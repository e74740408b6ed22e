# @package _global_
# The GNTK at the two fixed settings of Du et al.'s Appendix B.
defaults:
  - override /method: gntk
  - override /arch: jk

presets:
  bio: {blocks: 9, mlp_layers: 1, aggregate: mean}
  social: {blocks: 1, mlp_layers: 2, aggregate: sum}
  kinds: {imdb_binary: social, imdb_multi: social, collab: social}
  kind: ${oc.select:presets.kinds.${hydra:runtime.choices.dataset},bio}
arch:
  blocks: ${presets.${presets.kind}.blocks}
  mlp_layers: ${presets.${presets.kind}.mlp_layers}
  aggregate: ${presets.${presets.kind}.aggregate}
