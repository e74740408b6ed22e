_target_: gntk_bench.studies.width.Width
widths: [16, 64, 256, 1024]
seeds: 5
steps: 17500
