# Depth and readout, which a kernel gets from one pass.
blocks: [1, 2, 4]
jumping_knowledge: [false, true]
