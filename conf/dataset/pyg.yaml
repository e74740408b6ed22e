# Any PyG dataset, or any function that returns graphs. Add its arguments: +dataset.root=data
_target_: ???
read: {}  # options of load_graphs: +dataset.read.edge_labels=true
