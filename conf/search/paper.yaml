# Appendix B of Du et al.: 168 architectures, and six passes for a kernel.
aggregate: [sum, mean]
mlp_layers: [1, 2, 3]
blocks: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14]
jumping_knowledge: [false, true]
