_target_: gntk_bench.data.catalogue.PaperSource
name: COLLAB
features: auto
