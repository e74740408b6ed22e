# The options of load_graphs, shared by the data sets that use it.
features: auto  # or labels, degrees, attributes, atoms (richer, for molecules), or a list of these
edge_labels: auto  # true gives each its own propagation rule; auto does so for molecules
edge_weights: false
directed: false
node_label: null  # GraphML, GML, GEXF: the node attribute that holds labels
labels: null  # a file of the graphs' labels
target: null  # the column, or SDF property, to predict
smiles: null  # the column that holds SMILES
skip_invalid: false  # leave out bad SMILES and missing targets
decimal: auto  # '.' or ',' where 1,234 could be either
format: auto  # or text, tu, networkx, graph6, smiles, sdf
