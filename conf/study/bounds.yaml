_target_: gntk_bench.studies.bounds.Bounds
blocks: [2, 4, 6]
widths: [8, 32, 128]
train_size: 200  # all the other graphs are tested
seeds: 3
steps: 1000  # Adam's, on 32 graphs each
learning_rate: 0.003
margin: 1.0
