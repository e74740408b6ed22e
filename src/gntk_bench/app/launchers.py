"""What a command arranges before a launcher takes its jobs."""

import os

from omegaconf import DictConfig, flag_override

from gntk_bench.app.overrides import literal
from gntk_bench.app.tracking.address import SUBMITTED_URI, URI_VARIABLE, without_password

INVOCATION = "GNTK_BENCH_INVOCATION"
PARENT_RUN = "GNTK_BENCH_PARENT_RUN"


def hand_to_jobs(hydra: DictConfig, invocation: str, parent_run_id: str | None) -> None:
    """Through Hydra's config, which reaches a job even if its launcher drops the environment."""
    variables = {
        INVOCATION: invocation,
        PARENT_RUN: parent_run_id or "",
        SUBMITTED_URI: without_password(os.environ.get(URI_VARIABLE, "")),  # each job saves it
    }
    with flag_override(hydra, ["readonly", "struct"], [False, False]):
        for name, value in variables.items():
            hydra.job.env_set[name] = value
            # A sweep's jobs are composed anew, from the overrides.
            hydra.overrides.hydra.append(f"++hydra.job.env_set.{name}={literal(value)}")


def give_slurm_jobs_their_cores(launcher: DictConfig) -> None:
    """From Slurm 22.05 to 23.11, `srun` gives a task one core, whatever `sbatch` was asked for."""
    if "setup" in launcher and launcher.get("cpus_per_task"):
        export = f"export SRUN_CPUS_PER_TASK={launcher.cpus_per_task}"
        with flag_override(launcher, "readonly", False):
            launcher.setup = [export, *(launcher.setup or ())]
