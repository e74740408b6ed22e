# @package _global_
# Figures 2 and 3 of Du et al.: blocks, c_u, jumping knowledge and MLP layers. The report draws them.
defaults:
  - override /protocol: paper
  - override /search: paper

presets:  # the figures count the input as a block
  blocks: {imdb_binary: [1, 2, 3, 4, 5], nci1: [7, 9, 11, 13, 15]}
search:
  blocks: ${oc.select:presets.blocks.${hydra:runtime.choices.dataset},[1,2,3,4,5]}

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      dataset: imdb_binary,nci1
