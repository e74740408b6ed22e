# @package _global_
# ablation, with 13 values of C, on 600 of NCI1's graphs.
defaults:
  - ablation
  - _self_

presets:
  subsample: {nci1: 600}
subsample: ${oc.select:presets.subsample.${hydra:runtime.choices.dataset},null}
protocol:
  grid_size: 13
