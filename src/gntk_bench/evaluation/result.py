"""`result.json`: what a job found, and what it ran on."""

import platform
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version
from typing import Any

import numpy as np
import torch

from gntk_bench.devices import device_name, machine
from gntk_bench.evaluation.method import Method
from gntk_bench.evaluation.protocols import Contest, Outcome

_PACKAGES = (
    *("gntk-bench", "torch", "pytorch-lightning", "numba", "triton"),
    *("scikit-learn", "numpy", "scipy"),
)


def summarise(contest: Contest, outcomes: list[Outcome]) -> dict[str, Any]:
    """The measured part of a result. A `_std` is over the folds, with no Bessel correction."""
    folds = [_fold(contest, outcome) for outcome in outcomes]
    method, metrics = contest.method, dict[str, float]()
    notes = list(method.notes)
    for name in folds[0]["metrics"]:
        values = [fold["metrics"][name] for fold in folds]
        if None in values:
            notes.append(f"{name} is left out, since a test fold holds one class only")
        else:
            metrics |= {name: float(np.mean(values)), f"{name}_std": float(np.std(values))}
    stages = {stage: round(seconds, 4) for stage, seconds in contest.clock.seconds.items()}
    return {
        "metric": contest.task.metric,
        "metrics": metrics,
        "seconds": {"total": round(sum(stages.values()), 4), **stages},
        "cache": {
            "used": bool(method.cached),
            "original_seconds": round(sum(entry["seconds"] for entry in method.cached), 4),
            "entries": method.cached,
        },
        "candidates": contest.candidates,
        "fits_at_iteration_limit": contest.fits_at_limit,
        "notes": notes,
        "provenance": provenance(method),
        "folds": folds,
    }


def _fold(contest: Contest, outcome: Outcome) -> dict[str, Any]:
    task, targets = contest.task, contest.targets[outcome.fold.test]
    measured = task.measure(targets, outcome.scores)
    return {
        "choice": contest.settings(outcome.choice),
        "metrics": {name: None if np.isnan(x) else float(x) for name, x in measured.items()},
        "test": outcome.fold.test.tolist(),
        "labels": task.labels(targets),
        "predictions": task.predictions(outcome.scores),
        "curves": outcome.curves,
    }


def _other_machines(method: Method) -> list[dict[str, Any]]:
    """Unlike this one, and used by an earlier attempt or a shard."""
    found = [machine(method.device)]
    for other in method.machines:
        if other not in found:
            found.append(other)
    return found[1:]


def provenance(method: Method) -> dict[str, Any]:
    versions = {"python": platform.python_version()}
    for package in _PACKAGES:
        with suppress(PackageNotFoundError):
            versions[package] = version(package)
    return {
        "device": method.device.type,
        "hardware": device_name(method.device),
        "cpu": device_name(torch.device("cpu")),
        "threads": torch.get_num_threads(),
        "other_machines": _other_machines(method),
        "backend": method.backend,
        "platform": platform.platform(),
        "versions": versions,
    }
