_target_: gntk_bench.data.dataset.FileSource
path: ???
features: auto  # or labels, degrees, attributes, or a list of these
