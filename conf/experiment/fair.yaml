# @package _global_
# Du et al.'s seven sets under nested: converged networks, their kernels, the blend and baselines.
# The blend and the baselines read no architecture, so each runs once for a set.
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      dataset: mutag,ptc,imdb_binary,proteins,imdb_multi,nci1,collab
      arch: gin,gcn
      method: gnn,gntk,blend,wl,constant
