_target_: gntk_bench.data.catalogue.PaperSource
name: MUTAG
features: auto
