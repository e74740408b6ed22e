_target_: gntk_bench.data.catalogue.PaperSource
name: NCI1
features: auto
