defaults:
  - inspect_schema
  - quiet
  - dataset: motifs
  - arch: gin
  - backend: auto
  - _self_

backend:
  device: auto

hydra:
  help:
    template: |
      gntk-bench inspect PATH [key=value...]
      gntk-bench inspect dataset=NAME [key=value...]

      Prints what was read, its duplicates, and an estimate of the kernel's time and memory.
      Change any value with key=value:

      $CONFIG
