_target_: gntk_bench.data.catalogue.PaperSource
name: PROTEINS
features: auto
