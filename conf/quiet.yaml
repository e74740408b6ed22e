# @package hydra
# For commands that leave no output folder and no log.
output_subdir: null
run:
  dir: .
job_logging:
  formatters:
    simple:
      format: "%(message)s"
  handlers:
    file:
      delay: true
  root:
    handlers: [console]
    level: WARNING
