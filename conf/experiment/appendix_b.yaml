# @package _global_
# The GNTK at Appendix B's fixed settings, under both protocols.
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      entry: appendix_b
      dataset: mutag,ptc,imdb_binary,imdb_multi,proteins,nci1,collab
      protocol: paper,nested
