"""Roughly how long a job will take here, from timing small versions of it.

Their scores are thrown away, so nothing that they learn reaches the job.
"""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from gntk_bench.comparison.job import Job, build_job
from gntk_bench.comparison.loading import Loaded, load
from gntk_bench.comparison.run import run
from gntk_bench.comparison.targets import Settings
from gntk_bench.errors import ImpossibleError, InputError
from gntk_bench.results import Finished, Header
from gntk_bench.threads import using_threads

_ENOUGH_SECONDS = 1.0  # a trial this long says more than its overheads do
_FEWEST_GRAPHS = 40
_TRIED_FOLDS = 4
_USUAL_EPOCHS = 80  # of a network that stops at a plateau, which nothing foretells
_TWO_FOLDS = {"split": "auto", "folds": 2, "repeats": 1, "groups": None, "file": None}


def estimate_seconds(job: Job, data: Loaded) -> float | None:
    """None if the small versions fail. The job's source must load quickly a second time.

    Raises:
        ImpossibleError: the method cannot take these graphs.
    """
    try:
        with using_threads(job.settings["threads"]):
            return (_by_epochs if "recipe" in job.reads else _by_subsamples)(job, data)
    except ImpossibleError:
        raise
    except InputError:
        return None


def _by_epochs(job: Job, data: Loaded) -> float:
    """A few epochs of one network on a few folds."""
    assert data.labels is not None
    settings, splits = job.settings, data.labels.splits
    tried = replace(splits, folds=splits.folds[:_TRIED_FOLDS])
    fewer = replace(data, labels=replace(data.labels, splits=tried))
    # Without the user's callbacks and loggers, which would write files.
    kept = ("accelerator", "devices", "precision")
    trainer = {key: value for key, value in settings["trainer"].items() if key in kept}

    def seconds(epochs: int) -> float:
        small = _changed(job, search={}, trainer=trainer | {"max_epochs": epochs})
        return _timed(small, fewer).method_seconds

    first = seconds(1)
    more = 2 if first > _ENOUGH_SECONDS else 5
    total = seconds(more)
    an_epoch = max((total - first) / (more - 1), total / more / 4)  # noise must not make it free
    epochs = settings["trainer"].get("max_epochs") or settings["recipe"]["epochs"] or _USUAL_EPOCHS
    one_network = first + an_epoch * (epochs - 1)
    return one_network * len(splits.folds) / len(tried.folds) * _search_factor(settings)


def _search_factor(settings: Settings) -> int:
    """The cost of a network's search, in units of the cost without one."""
    families = math.prod(map(len, settings["search"].values()))
    if families > 1 and settings["recipe"]["validation"]:  # a lone one needs no inner splits
        return families * settings["protocol"].get("inner_folds", 1)
    return families


def _by_subsamples(job: Job, data: Loaded) -> float:
    """Two folds of ever larger subsamples, until one takes long enough to go by."""
    assert data.labels is not None
    count, folds = len(data.graphs), data.labels.splits.folds
    halvings = max(0, int(math.log2(count / _FEWEST_GRAPHS)))
    kernel, rest, largest = [], [], 0
    for size in (count >> k for k in range(halvings, -1, -1)):
        small = _changed(job, subsample=size, protocol=job.settings["protocol"] | _TWO_FOLDS)
        try:
            result = _timed(small, load(small))
        except InputError:  # such as a class too rare for so few graphs
            if size == count:
                raise
            continue
        kernel.append(result.seconds["kernel"])
        rest.append(result.method_seconds - kernel[-1])
        largest = size
        if result.method_seconds > _ENOUGH_SECONDS and len(rest) > 2:
            break
    training = float(np.mean([len(fold.train) for fold in folds]))
    a_fold = grown(rest, training / (largest / 2)) / 2
    return grown(kernel, count / largest) + a_fold * len(folds)


def grown(seconds: list[float], factor: float) -> float:
    """From times at doubling sizes, the time at `factor` times the last size.

    Differences leave out a fixed overhead. Growth is held to between linear and quadratic.

    Example:
        >>> grown([5 + n**2 for n in (1, 2, 4)], 8), grown([5 + n for n in (1, 2, 4)], 8)
        (1029.0, 37.0)
    """
    if len(seconds) < 2:
        return seconds[-1] * factor
    *earlier, last = np.diff(seconds).clip(min=1e-6)
    ratio = np.clip(last / earlier[-1], 2, 4) if earlier else 4
    return float(seconds[-1] + last * (max(factor, 1) ** np.log2(ratio) - 1) * ratio / (ratio - 1))


def _changed(job: Job, **changes: Any) -> Job:
    unstored = {"cache": {**job.settings["cache"], "enabled": False}, "save_model": False}
    return build_job({**job.settings, **unstored, **changes}, job.source)


def _timed(job: Job, data: Loaded) -> Finished:
    return run(job, data, Header(params={}))[0]
