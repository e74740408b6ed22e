"""`result.json`: what a job found, and what it ran on."""

import platform
from contextlib import suppress
from dataclasses import asdict
from importlib.metadata import PackageNotFoundError, version
from statistics import mode
from typing import Any

import numpy as np
import torch

from gntk_bench.devices import device_name, machine
from gntk_bench.evaluation.method import Method
from gntk_bench.evaluation.protocols import Contest, Outcome
from gntk_bench.evaluation.timing import Clock

_PACKAGES = (
    *("gntk-bench", "torch", "pytorch-lightning", "numba", "triton"),
    *("scikit-learn", "numpy", "scipy"),
)


def summarise(contest: Contest, outcomes: list[Outcome]) -> dict[str, Any]:
    """The measured part of a result. A `_std` is over the folds, with no Bessel correction."""
    folds = [_fold(contest, outcome) for outcome in outcomes]
    method, metrics = contest.method, dict[str, float]()
    bound = _bound(contest, outcomes)
    notes = list(method.notes)
    for name in folds[0]["metrics"]:
        values = [fold["metrics"][name] for fold in folds]
        if None in values:
            notes.append(f"{name} is left out, since a test fold holds one class only")
        else:
            metrics |= {name: float(np.mean(values)), f"{name}_std": float(np.std(values))}
    families = zip(method.families, contest.done.selection.values, strict=True)
    return {
        "metric": contest.task.metric,
        "metrics": metrics,
        **costs(method, contest.clock),
        "candidates": contest.candidates,
        "fits_at_iteration_limit": contest.fits_at_limit,
        "bound": bound,
        "notes": notes,
        "families": [family | {"score": value} for family, value in families],
        "folds": folds,
    }


def costs(method: Method, clock: Clock) -> dict[str, Any]:
    stages = {stage: round(seconds, 4) for stage, seconds in clock.seconds.items()}
    return {
        "seconds": {"total": round(sum(stages.values()), 4), **stages},
        "cache": {
            "used": bool(method.cached),
            "original_seconds": round(sum(entry["seconds"] for entry in method.cached), 4),
            "entries": method.cached,
        },
        "provenance": provenance(method),
    }


def _bound(contest: Contest, outcomes: list[Outcome]) -> dict[str, float] | None:
    """For the family that most folds chose. All choices are made, so it may see every label."""
    task, targets = contest.task, contest.targets
    if task.outputs > 2:
        return None
    family = mode(outcome.choice.family for outcome in outcomes)
    bound = contest.method.bound(family, targets if task.classes is None else 2.0 * targets - 1)
    return None if bound is None else asdict(bound)


def _fold(contest: Contest, outcome: Outcome) -> dict[str, Any]:
    task, targets = contest.task, contest.targets[outcome.fold.test]
    measured = task.measure(targets, outcome.scores)
    return {
        "choice": contest.settings(outcome.choice),
        "metrics": {name: None if np.isnan(x) else float(x) for name, x in measured.items()},
        "train_size": len(outcome.fold.train),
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
