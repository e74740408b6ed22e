defaults:
  - /reading@_here_
  - _self_

_target_: gntk_bench.data.dataset.FileSource
path: ???

# One graph, whose path is a table of edges:
nodes: null  # the table of its nodes, with their features and labels
log_target: false  # predict the target's natural logarithm
series: null  # a table of values, with a column for each node and a row for each time
lags: 4  # how many past values each prediction reads
horizon: 1  # how many times ahead it is
test_share: 0.2  # the last times, which are tested on
