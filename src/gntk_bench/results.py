"""What a job found, and what it ran on: the content of `result.json`."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any, Self

FORMAT = 1
NAMED_GROUPS = ("dataset", "arch", "method", "protocol")


@dataclass(frozen=True, kw_only=True)
class Record:
    """A JSON object with known keys."""

    def to_dict(self) -> dict[str, Any]:
        """Plain JSON values, as a file holds them."""
        return json.loads(json.dumps(self, default=_as_json))

    @classmethod
    def from_dict(cls, record: Mapping[str, Any], **parts: Any) -> Self:
        """`parts` replace the values that are records themselves."""
        return cls(**{f.name: record[f.name] for f in fields(cls) if f.name in record} | parts)


@dataclass(frozen=True, kw_only=True)
class Header(Record):
    """What names a job, before it has run.

    Attributes:
        params: the `dataset`, `arch`, `method` and `protocol` chosen.
        entry: the row of a table that it stands for, if any.
        overrides: its other settings, as typed.
        invocation: the id of the command that ran it.
        experiment, parent_run_id: where it goes in MLflow.
    """

    format: int = FORMAT
    params: dict[str, str]
    entry: str | None = None
    overrides: list[str] = field(default_factory=list)
    invocation: str | None = None
    experiment: str | None = None
    parent_run_id: str | None = None

    def header(self) -> dict[str, Any]:
        """These fields alone, as keyword arguments."""
        return {f.name: getattr(self, f.name) for f in fields(Header)}


@dataclass(frozen=True, kw_only=True)
class NoResult(Header):
    """A job that was `skipped`, was only a `shard`, `failed` or is `unfinished`."""

    status: str
    reason: str


@dataclass(frozen=True, kw_only=True)
class DataSummary(Record):
    """How many graphs there are, `notes` on how they were read, and a hash with their labels."""

    graphs: int
    notes: list[str]
    fingerprint: str


@dataclass(frozen=True, kw_only=True)
class SplitDataSummary(DataSummary):
    """Of graphs that a protocol has split.

    Attributes:
        classes: None for regression.
        skipped_rows: each one's cause, by its position in the input.
        subsample: the positions that it drew.
        level: what an example is. `graphs` counts the examples, without any that lack a label.
        splits, splits_fingerprint: the kind of folds, and a hash of them.
    """

    classes: list[Any] | None
    skipped_rows: dict[Any, str]
    subsample: list[int] | None
    splits: str
    splits_fingerprint: str
    level: str = "graph"


@dataclass(frozen=True, kw_only=True)
class CacheUse(Record):
    """What the kernels that were read from the cache first cost, and each one's origin."""

    used: bool
    original_seconds: float
    entries: list[dict[str, Any]]


@dataclass(frozen=True, kw_only=True)
class Finished(Header):
    """What every finished job has.

    Attributes:
        job: its identity: the key of its settings, a dash, and the key of its data and folds.
        reused: it is a copy of an earlier job's result.
        config, reads: all the resolved settings, and the optional groups that the method reads.
        model, model_hash: the saved model's folder, and a hash of what was saved there.
        seconds: `total`, and each stage.
    """

    job: str
    run_id: str | None = None
    reused: bool = False
    metrics: dict[str, float]
    seconds: dict[str, float]
    cache: CacheUse
    notes: list[str]
    data: DataSummary
    provenance: dict[str, Any]
    config: Mapping[str, Any]
    reads: list[str]
    model: str | None = None
    model_hash: str | None = None

    @property
    def full_seconds(self) -> float:
        """With what a cached kernel first cost."""
        return self.seconds["total"] + self.cache.original_seconds

    @property
    def method_seconds(self) -> float:
        """`full_seconds` less loading and compiling, which fall on whichever job comes first."""
        return max(self.full_seconds - self.seconds["load"] - self.seconds["compile"], 0.0)


@dataclass(frozen=True, kw_only=True)
class FoldResult(Record):
    """`test` has graphs' positions, and `labels`, `predictions` and `scores` are in their order.

    `scores`, one for each class, are kept only where the run's metric ranks them.
    """

    choice: dict[str, Any]
    metrics: dict[str, float | None]
    train_size: int
    test: list[int]
    labels: list[Any]
    predictions: list[Any]
    scores: list[list[float]] | None = None
    curves: dict[str, list[float | None]]
    converged: bool | None = None
    steps: int | None = None


@dataclass(frozen=True, kw_only=True)
class Result(Finished):
    """A method's scores. `metrics` are means over the folds, each with its `_std`.

    Attributes:
        metric: the one that selection went by.
        families: each family's settings, and its best `score` in selection; None if it diverged.
            Under racing, also how many `folds` tried it; or that all have `dropped` it.
        dropped: the families and candidates that racing dropped, summed over the folds.
        targets: if there are several, each one's metrics. `metrics` are then means over them, and
            a fold has a list of labels and of predictions for each graph, with None for a gap.
        bound, bound_seconds: Theorem 4.1's term, and its cost, which is no part of `seconds`.
        converged: for a network, false if in some fold it was still improving at its budget's end.
        steps: the most that a fold's network took.
        budget_key: the config key to raise, where it has not converged.

    Example:
        >>> from gntk_bench import compare
        >>> result = compare("motifs", methods=["wl"], folds=3).results["wl"]
        >>> result.metrics["accuracy"] > 0.9, len(result.folds), result.to_dict()["metric"]
        (True, 3, 'accuracy')
    """

    data: SplitDataSummary
    metric: str
    selected_on_test: bool
    resumed: bool
    candidates: int
    fits_at_iteration_limit: int
    dropped: dict[str, int] | None = None
    targets: dict[str, dict[str, float]] | None = None
    families: list[dict[str, Any]]
    bound: dict[str, float] | None
    bound_seconds: float | None = None
    converged: bool | None = None
    steps: int | None = None
    budget_key: str | None = None
    folds: list[FoldResult] = field(repr=False)

    @property
    def warning(self) -> str | None:
        """Why a network's score may not be what it can do."""
        if self.converged is not False:
            return None
        return f"not converged: raise {self.budget_key}" if self.budget_key else "diverged"

    @property
    def score(self) -> float:
        return self.metrics[self.metric]

    @property
    def score_std(self) -> float:
        return self.metrics[f"{self.metric}_std"]


@dataclass(frozen=True, kw_only=True)
class StudyResult(Finished):
    study: str
    rows: list[dict[str, Any]]


def result_from(record: Mapping[str, Any]) -> Finished:
    """The inverse of `to_dict`."""
    cache = CacheUse.from_dict(record["cache"])
    if "study" in record:
        return StudyResult.from_dict(
            record, cache=cache, data=DataSummary.from_dict(record["data"])
        )
    folds = list(map(FoldResult.from_dict, record["folds"]))
    data = SplitDataSummary.from_dict(record["data"])
    return Result.from_dict(record, cache=cache, data=data, folds=folds)


def _as_json(value: Any) -> Any:
    """For `json.dumps`. A rule that is a function can only be described."""
    if isinstance(value, Record):
        return {f.name: getattr(value, f.name) for f in fields(value)}
    return str(value)
