_target_: gntk_bench.studies.expressivity.Expressivity
tolerance: 1.0e-9  # relative; signatures that agree within it count as equal
