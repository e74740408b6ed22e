_target_: gntk_bench.studies.moments.Moments
orders: [1, 2, 3]
blocks: [1, 2, 3, 4]
sizes: [8, 64, 512, 4096]  # training graphs
test_size: 500
seeds: 3
width: 16
steps: 400  # Adam's, on 16 graphs each
dense_width: 256
dense_steps: 1000  # on 64 graphs each
dense_weight_decay: 0.5  # AdamW's; the GNN has none
learning_rate: 0.01
