_target_: gntk_bench.data.catalogue.PaperSource
name: IMDBBINARY
features: auto
