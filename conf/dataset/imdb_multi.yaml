_target_: gntk_bench.data.catalogue.PaperSource
name: IMDBMULTI
features: auto
