# Which five-node motif hangs from this random tree? Sum aggregation can tell; mean cannot.
_target_: gntk_bench.data.motifs.MotifSource
graphs: 300
seed: 0
