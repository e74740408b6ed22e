defaults:
  - check_schema
  - arch: gin
  - _self_

check:
  widths: [32, 128, 512]
  seeds: 32
  plot: check/${hydra:runtime.choices.arch}.png

hydra:
  output_subdir: null
  run:
    dir: .
  job_logging:
    handlers:
      file:
        delay: true
    root:
      handlers: [console]
      level: WARNING
  help:
    template: |
      gntk-bench check [--config-dir FOLDER] arch=NAME

      Shows the twin's empirical NTK converging to the kernel as width grows, and fails if it
      does not. Change any value with key=value:

      $CONFIG
