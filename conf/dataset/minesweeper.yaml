# A grid with hidden mines, and the ten splits of Platonov et al. (2023). Use task.metric=roc_auc.
_target_: gntk_bench.data.catalogue.MinesweeperSource
