# Papers and their citations, with the public split of Yang et al. (2016).
_target_: gntk_bench.data.catalogue.CoraSource
