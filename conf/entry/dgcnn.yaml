# @package _global_
defaults:
  - override /method: dgcnn

presets:  # its authors keep more nodes of a social network
  percentile: {imdb_binary: 90, imdb_multi: 90, collab: 90}
method:
  percentile: ${oc.select:presets.percentile.${hydra:runtime.choices.dataset},60}
