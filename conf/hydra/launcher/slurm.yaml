# One Slurm job for each job of the sweep. Add yours with hydra.launcher.partition=NAME, and so on.
defaults:
  - submitit_slurm
  - _self_

name: gntk-bench
cpus_per_task: 4
mem_gb: 16
timeout_min: 240
signal_delay_s: 120  # this long before the limit, a job requeues itself
max_num_timeout: 20  # how often it may; pre-emptions are not counted
additional_parameters:
  requeue: true  # also when Slurm takes the node away
