"""From the protocol's settings and the data to the outer folds."""

from dataclasses import dataclass

import numpy as np

from gntk_bench.data.catalogue import errica_splits
from gntk_bench.data.dataset import Dataset
from gntk_bench.data.partitions import read_partitions, values_for
from gntk_bench.errors import InputError, require_choice, require_integer
from gntk_bench.evaluation.splits import Fold, complete, draw
from gntk_bench.evaluation.tasks import Task

_DRAWN = ("stratified", "grouped", "scaffold")


@dataclass(frozen=True)
class Splits:
    kind: str
    folds: list[Fold]
    groups: np.ndarray | None = None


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
        kind, published = self._kind, dataset.test_folds
        if kind in ("errica", "file"):
            return Splits(kind, self._given(dataset))
        as_published = published and self.folds in (None, len(published)) and self.repeats == 1
        if kind == "auto" and published and as_published:
            return Splits("published", complete(published, len(targets)))
        groups, count = self._groups(dataset), self.folds or 10
        seeds = ((seed + repeat * 1_000_003) % 2**32 for repeat in range(self.repeats))
        folds = [f for s in seeds for f in draw(targets, task, groups, count, s, "protocol.folds")]
        if groups is None:
            kind = "shuffled" if task.classes is None else "stratified"
        return Splits(kind, folds, groups)

    def _given(self, dataset: Dataset) -> list[Fold]:
        name = str(self.file or errica_splits(dataset.name))
        parts = read_partitions(dataset.graphs, name)
        if not parts or any(len(part[role]) == 0 for part in parts for role in ("train", "test")):
            raise InputError(f"{name} must give each fold graphs to train on and graphs to test")
        return [
            Fold(p["train"], p["test"], p["validation"] if len(p.get("validation", ())) else None)
            for p in parts
        ]

    def _groups(self, dataset: Dataset) -> np.ndarray | None:
        if self._kind == "grouped":
            return values_for(dataset.graphs, str(self.groups), "protocol.groups")
        if self._kind != "scaffold":
            return None
        from gntk_bench.data.molecules import SMILES, scaffolds

        if SMILES not in dataset.graphs.columns:
            raise InputError("protocol.split=scaffold needs molecules, from SMILES or SDF")
        return scaffolds(dataset.graphs.columns[SMILES])
