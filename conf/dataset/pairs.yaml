# Seven pairs of graphs, with no labels, for experiment=expressivity.
_target_: gntk_bench.data.pairs.PairSource
