# Kipf and Welling (2017): the renormalised, symmetric rule
blocks: 2
mlp_layers: 1
aggregate: symmetric
