_target_: gntk_bench.data.catalogue.PaperSource
name: PTC
features: auto
