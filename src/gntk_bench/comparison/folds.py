"""From the protocol's settings and the data to the outer folds."""

from dataclasses import dataclass, replace

import numpy as np

from gntk_bench.comparison.examples import own_folds
from gntk_bench.conversion.targets import is_split
from gntk_bench.data.catalogue import errica_splits
from gntk_bench.data.dataset import Dataset
from gntk_bench.data.partitions import column_for, read_partitions
from gntk_bench.errors import ImpossibleError, InputError, require_choice, require_integer
from gntk_bench.evaluation.splits import Fold, complete, draw
from gntk_bench.evaluation.tasks import Task
from gntk_bench.graphs import GIVEN_SPLIT
from gntk_bench.notes import OPTION, Note

_DRAWN = ("stratified", "grouped", "scaffold")


@dataclass(frozen=True)
class Splits:
    kind: str
    folds: list[Fold]
    groups: np.ndarray | None = None
    notes: tuple[Note, ...] = ()


@dataclass(frozen=True)
class SplitOptions:
    """The keys of `protocol` that choose its folds; see `conf/splits.yaml`."""

    split: str
    folds: int | None
    repeats: int
    groups: str | None
    file: str | None

    def __post_init__(self) -> None:
        require_choice("protocol.split", self.split, ("auto", *_DRAWN, "errica", "file"))
        require_integer("protocol.repeats", self.repeats)
        if self.folds is not None:
            require_integer("protocol.folds", self.folds, minimum=2)
        for key, kind in (("groups", "grouped"), ("file", "file")):
            if (getattr(self, key) is None) == (self._kind == kind):
                raise InputError(f"protocol.split={kind} and protocol.{key} go together")
        if self._kind in ("errica", "file") and (self.folds or self.repeats > 1):
            raise InputError(f"protocol.split={self._kind} fixes protocol.folds and .repeats")

    @property
    def _kind(self) -> str:
        implied = "file" if self.file else "auto" if self.groups is None else "grouped"
        return implied if self.split == "auto" else self.split

    def make(self, dataset: Dataset, targets: np.ndarray, task: Task, seed: int) -> Splits:
        if dataset.graphs.level == "series":
            if (self._kind, self.folds, self.repeats) != ("auto", None, 1):
                text = f"a series is split by time, so that no model sees its future: set {OPTION}"
                raise ImpossibleError(
                    f"{text} in place of the protocol's folds", "dataset.test_share"
                )
            return Splits("time", own_folds(dataset.graphs), dataset.graphs.columns["time"])
        if given := self.given(dataset):
            return _of_sample(given, dataset)
        kind, published = self._kind, dataset.test_folds
        as_published = published and self.folds in (None, len(published)) and self.repeats == 1
        if kind == "auto" and published and as_published:
            return Splits("published", complete(published, len(targets)))
        groups, notes = self._groups(dataset)
        if groups is None:
            kind = "stratified" if task.stratifies else "shuffled"
        folds = self._draw(targets, task, groups, seed)
        return Splits(kind, folds, groups, (*notes, *_unused_splits(dataset)))

    def given(self, dataset: Dataset) -> Splits | None:
        """The folds that a file or the input itself gives, before any subsample is taken."""
        kind, graphs = (
            self._kind,
            dataset.sampled_from[0] if dataset.sampled_from else dataset.graphs,
        )
        is_open = (kind, self.folds, self.repeats) == ("auto", None, 1)
        if is_open and (folds := own_folds(graphs)):
            return Splits("given", folds)
        if kind in ("errica", "file"):
            name = str(self.file or errica_splits(dataset.name))
        elif is_open and GIVEN_SPLIT in graphs.columns:
            kind, name = "given", GIVEN_SPLIT
        else:
            return None
        parts, notes = read_partitions(graphs, name, dataset.reading)
        if not parts or any(len(part[role]) == 0 for part in parts for role in ("train", "test")):
            raise InputError(f"{name} must give each fold graphs to train on and graphs to test")
        folds = [_fold(part["train"], part["test"], part.get("validation")) for part in parts]
        return Splits(kind, folds, notes=tuple(notes))

    def _draw(
        self, targets: np.ndarray, task: Task, groups: np.ndarray | None, seed: int
    ) -> list[Fold]:
        count = self.folds or 10
        seeds = ((seed + repeat * 1_000_003) % 2**32 for repeat in range(self.repeats))
        try:
            return [
                f for s in seeds for f in draw(targets, task, groups, count, s, "protocol.folds")
            ]
        except InputError as error:
            classes = task.classes or ()
            if len(classes) <= 2 or any(isinstance(name, str) for name in classes):
                raise
            text = f"{error}; or, if the labels are quantities and not classes, set {OPTION}"
            raise InputError(text, "task.kind=regression") from None

    def _groups(self, dataset: Dataset) -> tuple[np.ndarray | None, list[Note]]:
        if self._kind == "grouped":
            graphs, picks = dataset.sampled_from or (dataset.graphs, slice(None))
            column = column_for(graphs, str(self.groups), "protocol.groups", dataset.reading)
            return column.values[picks], column.notes
        if self._kind != "scaffold":
            return None, []
        from gntk_bench.data.molecules import SMILES, scaffolds

        if SMILES not in dataset.graphs.columns:
            raise InputError("protocol.split=scaffold needs molecules, from SMILES or SDF")
        return scaffolds(dataset.graphs.columns[SMILES]), []


def _fold(train: np.ndarray, test: np.ndarray, validation: np.ndarray | None) -> Fold:
    return Fold(train, test, validation if validation is not None and len(validation) else None)


def _of_sample(splits: Splits, dataset: Dataset) -> Splits:
    """Each sampled graph keeps its roles."""
    if dataset.sampled_from is None:
        return splits
    _, positions = dataset.sampled_from

    def sampled(graphs: np.ndarray | None) -> np.ndarray:
        return np.flatnonzero(np.isin(positions, () if graphs is None else graphs))

    folds = [_fold(sampled(f.train), sampled(f.test), sampled(f.validation)) for f in splits.folds]
    if not all(len(fold.train) and len(fold.test) for fold in folds):
        raise InputError("a fold has no graphs to train on or to test: raise subsample")
    return replace(splits, folds=folds)


def _unused_splits(dataset: Dataset) -> list[Note]:
    if own_folds(dataset.graphs):
        return [Note("caveat", "the folds are drawn, in place of the input's own split")]
    notes = []
    for name, cells in dataset.graphs.columns.items():
        if name == GIVEN_SPLIT:
            text = "the folds are drawn from all the graphs, in place of the input's own split"
            notes.append(Note("caveat", text))
        elif is_split(cells):
            text = f"the folds are drawn, though the column {name} holds a split; {OPTION} uses it"
            notes.append(Note("caveat", text, f"protocol.file={name}"))
    return notes
