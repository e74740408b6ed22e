# The options of load_graphs, shared by the data sets that use it.
features: auto  # or labels, degrees, attributes, atoms (richer, for molecules), or a list of these
edge_labels: auto  # true gives each its own propagation rule; auto does so for molecules
edge_weights: false
directed: false
node_label: null  # GraphML, GML, GEXF: the node attribute that holds labels
node_attributes: null  # likewise, the numeric ones to use; null: all but a drawing's
standardise: false  # give each node attribute mean 0 and deviation 1
labels: null  # a file of the graphs' labels
target: null  # the column, or SDF property, to predict; [a,b] or all for several
test: null  # a second file, whose graphs are tested on
key: null  # the column that joins a file of labels or folds; false: by position
smiles: null  # the column that holds SMILES
skip_invalid: false  # leave out bad SMILES, empty graphs, and missing or non-numeric targets
verbatim_labels: false  # text among numbers is a class, and letter case tells classes apart
sheet: null  # of a workbook
quotes: auto  # false if a table's quotation marks are ordinary characters
decimal: auto  # '.' or ',' where 1,234 could be either
format: auto  # or text, tu, networkx, graph6, smiles, sdf
