# Random graphs of one size, with no labels, for experiment=moments.
_target_: gntk_bench.data.erdos_renyi.ErdosRenyiSource
graphs: 4600
nodes: 16
degree: 3.0  # the mean
seed: 0
