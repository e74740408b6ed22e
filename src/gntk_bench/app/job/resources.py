"""Sharing a machine's cores and GPUs among the jobs that a launcher runs at once."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import Any

import joblib
import torch

from gntk_bench.app.workspace import Workspace
from gntk_bench.threads import using_threads


def default_threads(launcher: Mapping[str, Any]) -> int | None:
    """None leaves torch's own choice, which is one for each core."""
    if "n_jobs" in launcher:
        return max(1, joblib.cpu_count() // joblib.effective_n_jobs(launcher["n_jobs"]))
    if "cpus_per_task" in launcher:
        return launcher["cpus_per_task"] or 1
    return None


@contextmanager
def share_of_machine(
    threads: int | None, launcher: Mapping[str, Any], workspace: Workspace
) -> Iterator[None]:
    """Put back afterwards, since a sweep's jobs may share a process."""
    with ExitStack() as undo:
        undo.enter_context(using_threads(default_threads(launcher) if threads is None else threads))
        if "n_jobs" in launcher and (gpus := torch.cuda.device_count()) > 1:
            undo.enter_context(torch.cuda.device(undo.enter_context(workspace.slot(gpus))))
        yield
