defaults:
  - gntk_bench/arch: gin
  - gntk_bench/dataset: motifs
  - _self_

backend: auto
