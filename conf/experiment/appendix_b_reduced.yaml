# @package _global_
# appendix_b, with 13 values of C on the three largest sets.
defaults:
  - appendix_b
  - _self_

presets:
  paper: {mutag: 120, ptc: 120, imdb_binary: 120, imdb_multi: 120}
protocol:
  grid_size: ${oc.select:presets.${hydra:runtime.choices.protocol}.${hydra:runtime.choices.dataset},13}
