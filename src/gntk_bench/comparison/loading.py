"""A job's graphs, task and folds, and the key that names them."""

import logging
from dataclasses import asdict, dataclass

import numpy as np

from gntk_bench.comparison.folds import Splits
from gntk_bench.comparison.job import Job
from gntk_bench.data.dataset import Dataset
from gntk_bench.errors import InputError
from gntk_bench.evaluation.log import RunLog
from gntk_bench.evaluation.tasks import Task
from gntk_bench.fingerprints import fingerprint
from gntk_bench.graphs import GraphSet
from gntk_bench.notes import OPTION
from gntk_bench.results import DataSummary, SplitDataSummary

log = logging.getLogger(__name__)

_HOW_SPLIT = {
    "stratified": "drawn with the classes in proportion",
    "shuffled": "drawn at random",
    "grouped": "drawn with each group kept whole",
    "scaffold": "drawn with each scaffold kept whole",
    "published": "as published",
    "errica": "as published by Errica et al.",
}


@dataclass(frozen=True)
class Labels:
    """What a protocol holds, and no method sees whole."""

    task: Task
    targets: np.ndarray
    splits: Splits


@dataclass(frozen=True, kw_only=True)
class Loaded:
    """A study, which uses the graphs in its own way, has no `labels`."""

    graphs: GraphSet
    labels: Labels | None
    summary: DataSummary
    key: str
    seconds: float


def load(job: Job) -> Loaded:
    timed = RunLog(job.method.device)
    with timed.stage("load"):
        whole = job.source.load()
        dataset, positions = _subsample(whole, job)
        labels = None if job.study else _labels(dataset, job)
    graphs, seconds = dataset.graphs, timed.seconds["load"]

    log.info("  %s", describe_data(graphs, labels))
    for note in graphs.notes:
        log.info("  %s", note)
    if labels is None:
        content = fingerprint(graphs, None if graphs.labels is None else graphs.labels.tolist())
        summary = DataSummary(graphs=len(graphs), notes=list(graphs.notes), fingerprint=content)
        return Loaded(
            graphs=graphs, labels=None, summary=summary, key=content[:16], seconds=seconds
        )

    classes, folds, groups = labels.task.classes, labels.splits.folds, labels.splits.groups
    summary = SplitDataSummary(
        graphs=len(graphs),
        notes=list(graphs.notes),
        fingerprint=fingerprint(graphs, labels.targets),
        classes=None if classes is None else list(classes),
        skipped_rows=dict(whole.graphs.origin.skipped),
        subsample=positions,
        splits=labels.splits.kind,
        splits_fingerprint=fingerprint(*(part for f in folds for part in (f.train, f.test))),
    )
    named_groups = None if groups is None else groups.astype(str)
    smiles = (
        [graphs.smiles.tolist()] if job.method.reads_smiles and graphs.smiles is not None else []
    )
    key = fingerprint(asdict(summary), named_groups, *(f.validation for f in folds), *smiles)[:16]
    return Loaded(graphs=graphs, labels=labels, summary=summary, key=key, seconds=seconds)


def _subsample(dataset: Dataset, job: Job) -> tuple[Dataset, list[int] | None]:
    """A subsample has no published folds. Also returns its graphs' positions."""
    if job.subsample is None or job.subsample >= len(dataset.graphs):
        return dataset, None
    order = np.random.default_rng(job.seed).permutation(len(dataset.graphs))
    positions = np.sort(order[: job.subsample])
    return Dataset(dataset.graphs[positions]), positions.tolist()


def _labels(dataset: Dataset, job: Job) -> Labels:
    graphs = dataset.graphs
    if graphs.labels is None:
        if others := [name for name in graphs.columns if name not in ("smiles", "file", "graph6")]:
            text = f"choose what to predict with {OPTION}, from: {', '.join(others)}"
            raise InputError(text, "dataset.target")
        text = f"the graphs have no labels: name a file of them with {OPTION}"
        raise InputError(text, "dataset.labels")
    task, targets = job.task.resolve(graphs.labels)
    if isinstance(job.splits, Splits):
        return Labels(task, targets, job.splits)
    return Labels(task, targets, job.splits.make(dataset, targets, task, job.seed))


def describe_data(graphs: GraphSet, labels: Labels | None) -> str:
    count = f"{len(graphs):,} graphs"
    if labels is None:
        return count
    classes, folds = labels.task.classes, labels.splits.folds
    goal = "each with a number to predict" if classes is None else f"in {len(classes)} classes"
    parts = f"{len(folds)} folds"
    if len(folds) == 1:
        parts = (
            f"one split, of {len(folds[0].train):,} to train on and {len(folds[0].test):,} to test"
        )
    return f"{count}, {goal}; {parts}, {_HOW_SPLIT.get(labels.splits.kind, 'as given')}"
