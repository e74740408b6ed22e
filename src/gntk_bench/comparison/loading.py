"""A job's graphs, task and folds, and the key that names them."""

import logging
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from gntk_bench.comparison.examples import labelled, require_two_of_each_class, with_hidden_links
from gntk_bench.comparison.folds import Splits
from gntk_bench.comparison.job import Job
from gntk_bench.conversion.atoms import TOO_LONG
from gntk_bench.data.dataset import Dataset
from gntk_bench.errors import ImpossibleError, InputError
from gntk_bench.evaluation.log import RunLog
from gntk_bench.evaluation.tasks import Task
from gntk_bench.examples import Examples
from gntk_bench.fingerprints import fingerprint
from gntk_bench.graphs import GIVEN_SPLIT, GraphSet
from gntk_bench.notes import OPTION, Note
from gntk_bench.results import DataSummary, SplitDataSummary

log = logging.getLogger(__name__)

_HOW_SPLIT = {
    "stratified": "drawn with the classes in proportion",
    "shuffled": "drawn at random",
    "grouped": "drawn with each group kept whole",
    "scaffold": "drawn with each scaffold kept whole",
    "published": "as published",
    "time": "by time",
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

    @property
    def caveats(self) -> list[Note]:
        """Doubts about the input, which belong beside the scores."""
        return _caveats(self.graphs, self.labels)


def load(job: Job) -> Loaded:
    timed = RunLog(job.method.device)
    with timed.stage("load"):
        whole = job.source.load()
        if job.task.kind != "classification":
            whole.graphs.origin.require_no_error()
        _require_level(job, whole.graphs)
        if isinstance(whole.graphs, Examples) and whole.graphs.level == "link":
            hidden = with_hidden_links(whole.graphs, job.task.hidden_links, job.seed)
            whole = replace(whole, graphs=hidden, metric="roc_auc")
        dataset, positions = _subsample(whole, job)
        labels = None if job.study else _labels(dataset, job)
    graphs, seconds = dataset.graphs, timed.seconds["load"]

    log.info("  %s", describe_data(graphs, labels))
    facts = [str(note) for note in graphs.origin.notes if note.kind not in ("caveat", "error")]
    caveats = list(map(str, _caveats(graphs, labels)))
    for note in facts:
        log.info("  %s", note)
    for note in caveats:
        log.warning("  warning: %s", note)
    if labels is None:
        content = fingerprint(graphs, None if graphs.labels is None else graphs.labels.tolist())
        summary = DataSummary(graphs=len(graphs), notes=facts + caveats, fingerprint=content)
        return Loaded(
            graphs=graphs, labels=None, summary=summary, key=content[:16], seconds=seconds
        )

    classes, folds, groups = labels.task.classes, labels.splits.folds, labels.splits.groups
    summary = SplitDataSummary(
        graphs=len(graphs),
        notes=facts + caveats,
        fingerprint=fingerprint(graphs, labels.targets),
        classes=None if classes is None else list(classes),
        skipped_rows=dict(whole.graphs.origin.skipped),
        subsample=positions,
        level=graphs.level,
        splits=labels.splits.kind,
        splits_fingerprint=fingerprint(*(part for f in folds for part in (f.train, f.test))),
    )
    named_groups = None if groups is None else groups.astype(str)
    smiles = (
        [graphs.smiles.tolist()] if job.method.reads_smiles and graphs.smiles is not None else []
    )
    keyed = _as_keyed(summary, facts)
    key = fingerprint(keyed, named_groups, *(f.validation for f in folds), *smiles)[:16]
    return Loaded(graphs=graphs, labels=labels, summary=summary, key=key, seconds=seconds)


def _require_level(job: Job, graphs: GraphSet) -> None:
    if job.study and graphs.level != "graph":
        raise ImpossibleError(f"a study takes graphs, and these examples are {graphs.noun}")
    if graphs.level not in job.method.levels:
        name, taken = type(job.method).__name__, " or ".join(job.method.levels)
        raise ImpossibleError(f"{name} is for {taken} tasks, and this is a {graphs.level} task")


def _caveats(graphs: GraphSet, labels: Labels | None) -> list[Note]:
    doubts = [note for note in graphs.origin.notes if note.kind == "caveat"]
    return [*doubts, *(labels.splits.notes if labels else ())]


def _as_keyed(summary: SplitDataSummary, facts: list[str]) -> dict[str, Any]:
    """Without the advice that the first release lacked, so that its finished jobs stay finished."""
    skipped = {row: why.replace(TOO_LONG, "") for row, why in summary.skipped_rows.items()}
    notes = [note.replace(TOO_LONG, "") for note in facts]
    keyed = asdict(replace(summary, notes=notes, skipped_rows=skipped))
    return {name: value for name, value in keyed.items() if (name, value) != ("level", "graph")}


def _subsample(dataset: Dataset, job: Job) -> tuple[Dataset, list[int] | None]:
    """The examples that have labels, or a subsample of them; then also its positions.

    A subsample has no published folds, but keeps given ones.
    """
    positions = labelled(dataset.graphs)
    if job.subsample is None or job.subsample >= len(positions):
        is_all = len(positions) == len(dataset.graphs)
        return dataset if is_all else _picked(dataset, positions), None
    order = np.random.default_rng(job.seed).permutation(positions)
    if not isinstance(job.splits, Splits) and (given := job.splits.given(dataset)):
        order = _in_proportion(order, given, len(dataset.graphs))
    positions = np.sort(order[: job.subsample])
    return _picked(dataset, positions), positions.tolist()


def _picked(dataset: Dataset, positions: np.ndarray) -> Dataset:
    graphs = dataset.graphs[positions]
    if graphs.labels is not None and graphs.labels.dtype == object and not graphs.targets:
        graphs = replace(graphs, labels=np.array(graphs.labels.tolist()))
    return replace(
        dataset, graphs=graphs, test_folds=None, sampled_from=(dataset.graphs, positions)
    )


def _in_proportion(order: np.ndarray, splits: Splits, count: int) -> np.ndarray:
    """Rearranged so that any beginning has its share of each test and validation set."""
    parts = np.zeros(count, dtype=int)
    held = [fold.validation for fold in splits.folds] + [fold.test for fold in splits.folds]
    for number, graphs in enumerate((part for part in held if part is not None), start=1):
        parts[graphs] = number
    parts, progress = parts[order], np.zeros(len(order))
    for number in np.unique(parts):
        members = parts == number
        progress[members] = np.arange(members.sum()) / members.sum()
    return order[np.argsort(progress, kind="stable")]


def _labels(dataset: Dataset, job: Job) -> Labels:
    graphs = dataset.graphs
    if graphs.labels is None:
        if graphs.level != "graph":
            text = f"the {graphs.noun} have no labels: name what holds them with {OPTION}"
            raise InputError(text, "dataset.target")
        if others := [
            name for name in graphs.columns if name not in ("smiles", "file", "graph6", GIVEN_SPLIT)
        ]:
            text = f"choose what to predict with {OPTION}, from: {', '.join(others)}"
            raise InputError(text, "dataset.target")
        text = f"the graphs have no labels: name a file of them with {OPTION}"
        raise InputError(text, "dataset.labels")
    options = job.task
    if options.metric == "auto" and options.kind != "regression":
        options = replace(options, metric=dataset.metric or "auto")
    if options.kind == "auto" and graphs.level == "series":
        options = replace(options, kind="regression")
    if graphs.targets:
        task, targets = options.resolve_several(graphs.labels, graphs.targets)
    else:
        task, targets = options.resolve(graphs.labels)
    if isinstance(graphs, Examples):
        require_two_of_each_class(graphs, task, targets)
    if isinstance(job.splits, Splits):
        return Labels(task, targets, job.splits)
    return Labels(task, targets, job.splits.make(dataset, targets, task, job.seed))


def describe_data(graphs: GraphSet, labels: Labels | None) -> str:
    count = f"{len(graphs):,} {graphs.noun}"
    if labels is None:
        return count
    classes, folds = labels.task.classes, labels.splits.folds
    goal = "each with a number to predict" if classes is None else f"in {len(classes)} classes"
    if labels.task.targets:
        goal += f" for each of {labels.task.heads} targets"
    parts = f"{len(folds)} folds"
    if len(folds) == 1:
        (fold,) = folds
        share = "" if fold.validation is None else f" ({len(fold.validation):,} of them validate)"
        parts = (
            f"one split, of {len(fold.train):,} to train on{share} and {len(fold.test):,} to test"
        )
    return f"{count}, {goal}; {parts}, {_HOW_SPLIT.get(labels.splits.kind, 'as given')}"
