defaults:
  - check_schema
  - quiet
  - arch: gin
  - _self_

check:
  widths: [32, 128, 512]
  seeds: 32
  plot: check/${hydra:runtime.choices.arch}.png

hydra:
  help:
    template: |
      gntk-bench check [--config-dir FOLDER] arch=NAME

      Shows the twin's empirical NTK converging to the kernel as width grows, and fails if it
      does not. Change any value with key=value:

      $CONFIG
