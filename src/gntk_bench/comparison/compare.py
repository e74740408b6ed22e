"""`compare`: several methods on the same folds, from Python."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from html import escape
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from gntk_bench.architecture import Architecture
from gntk_bench.comparison.job import Job, build_job
from gntk_bench.comparison.loading import load
from gntk_bench.comparison.run import run
from gntk_bench.comparison.settings import compose, default_choices, options_of
from gntk_bench.comparison.targets import construct
from gntk_bench.conversion.sets import warn_of_unused
from gntk_bench.data.dataset import FileSource, GivenSource, LoadedSource, Source
from gntk_bench.errors import InputError
from gntk_bench.graphs import GraphSet
from gntk_bench.networks.recipe import Recipe
from gntk_bench.reporting.contest import contests
from gntk_bench.reporting.summary import footnotes
from gntk_bench.reporting.verdict import verdicts
from gntk_bench.results import NAMED_GROUPS, Header, Result
from gntk_bench.saved.prediction import SavedModel
from gntk_bench.threads import using_threads

_COMMAND_LINE_ONLY = ("method", "study", "force", "shard")


@dataclass(frozen=True)
class Comparison:
    """What `compare` found. It prints as its table, the notes on that, and the verdict.

    Attributes:
        results: by method.
        models: by method, if `save_model` was set. Each has a `predict`.

    Example:
        >>> from gntk_bench import compare
        >>> smiles = ["C" * n + end for n in range(1, 9) for end in ("O", "N")]
        >>> found = compare(
        ...     smiles, ["wl"], folds=2, labels=["ol", "amine"] * 8, settings={"save_model": True}
        ... )
        >>> found.models["wl"].predict(["CC(C)CO"])["prediction"].tolist()
        ['ol']
    """

    results: Mapping[str, Result]
    models: Mapping[str, SavedModel]

    @property
    def table(self) -> pd.DataFrame:
        """By method: the task's metrics, its seconds, and `converged` if there is a network.

        The seconds leave out loading and compiling, and include what a cached kernel first cost.
        """
        rows = {name: _row(result) for name, result in self.results.items()}
        table = pd.DataFrame.from_dict(rows, orient="index").rename_axis("method")
        converged = [result.converged for result in self.results.values()]
        return table if set(converged) == {None} else table.assign(converged=converged)

    @property
    def verdict(self) -> str:
        """A few plain sentences: which method leads, how surely, at what cost, and any doubts."""
        return "\n\n".join(verdicts(list(self.results.values())).values())

    def __repr__(self) -> str:
        table = self.table.to_string(float_format="{:.4g}".format)
        return "\n\n".join([table, "\n".join(self._notes()), self.verdict])

    def _repr_html_(self) -> str:
        table = self.table.to_html(float_format="{:.4g}".format)
        notes = "<br>".join(map(escape, self._notes()))
        return f"<p>{escape(self.verdict)}</p>{table}<p><small>{notes}</small></p>"

    def _notes(self) -> list[str]:
        return footnotes(list(self.results.values()))


def _row(result: Result) -> dict[str, float]:
    """One split has no deviation over folds. The selection metric's is then the bootstrap's."""
    metrics = result.metrics
    if len(result.folds) == 1:
        alone = contests([result])[0].leader
        metrics = {name: value for name, value in metrics.items() if not name.endswith("_std")}
        metrics[f"{result.metric}_std"] = alone.deviation / alone.unit
    return metrics | {"seconds": result.method_seconds}


def compare(
    data: Any,
    methods: Sequence[str] = ("gnn", "gntk"),
    *,
    arch: str | Architecture | None = None,
    level: str | None = None,
    folds: int | None = None,
    seed: int | None = None,
    protocol: str | None = None,
    search: str | Mapping[str, Sequence[Any]] | None = None,
    classifier: str | None = None,
    recipe: str | Recipe | None = None,
    settings: Mapping[str, Any] | None = None,
    progress: bool = False,
    **reading: Any,
) -> Comparison:
    """Score each method on the same folds, as the command line does and with its numbers.

    Whatever is left as None takes the command line's default. Nothing is tracked, and nothing is
    written but the kernel cache.

    Args:
        data: anything that `load_graphs` takes, or its result; or the name of a ready-made set,
            such as `mutag`, which brings its published folds.
        methods: options of `method`.
        arch: an option of `arch`, or an architecture of your own.
        level: what an example is: a `graph`; or on one graph a `node`, an `edge` or a `link`.
        folds: how many to draw.
        seed: draws the folds and seeds the networks.
        protocol, classifier: options of those groups.
        search: an option of `search`, or the values to try for each field.
        recipe: an option of `recipe`, or a recipe of your own.
        settings: any other keys of the command line, such as `{"task.metric": "roc_auc"}`.
        progress: show progress bars.
        reading: the options of `load_graphs`, such as `target`.

    Example:
        >>> from gntk_bench import Architecture, compare
        >>> found = compare("motifs", ["gntk", "bag_of_nodes"], arch=Architecture(), folds=3)
        >>> found.table["accuracy"].idxmax()
        'gntk'
    """
    named = {
        "arch": arch,
        "task.level": level,
        "protocol.folds": folds,
        "seed": seed,
        "protocol": protocol,
        "search": search,
        "classifier": classifier,
        "recipe": recipe,
    }
    given = {key: value for key, value in named.items() if value is not None}
    given |= {f"dataset.{name}": value for name, value in reading.items()}
    overrides = _merged(given, settings or {})
    methods = [methods] if isinstance(methods, str) else list(methods)
    if not methods or len(set(methods)) < len(methods):
        raise InputError(f"methods must name each method once; got {methods}")

    overrides, source = _with_source(data, overrides)
    source = LoadedSource(source)
    jobs = {name: _job(name, overrides, methods, source, progress) for name in methods}
    graphs = jobs[methods[0]].source.load().graphs  # here, so reading counts against no method
    if not isinstance(data, GraphSet):
        warn_of_unused(graphs, stacklevel=3)
    results, models = dict[str, Result](), dict[str, SavedModel]()
    for name, job in jobs.items():
        with using_threads(job.settings["threads"]):
            result, model = run(job, load(job), _header(overrides | {"method": name}))
        assert isinstance(result, Result)
        results[name] = result
        models |= {name: model} if model else {}
    return Comparison(results, models)


def _merged(given: dict[str, Any], settings: Mapping[str, Any]) -> dict[str, Any]:
    for key in settings:
        if key in given:
            raise InputError(f"{key} is given both as an argument and in settings")
        if key == "dataset" or key in _COMMAND_LINE_ONLY or key.startswith(("study.", "shard.")):
            raise InputError(f"{key} has no meaning in compare's settings")
    return given | dict(settings)


def _with_source(data: Any, overrides: dict[str, Any]) -> tuple[dict[str, Any], Source]:
    """The overrides with the data set among them, and where its graphs come from."""
    if isinstance(data, str) and data in options_of("dataset") and not Path(data).exists():
        overrides = overrides | {"dataset": data}
        return overrides, construct("dataset", _dataset_settings(overrides))
    is_path = isinstance(data, str | PathLike)
    path = str(data) if is_path else type(data).__name__
    overrides = overrides | {"dataset": "file", "dataset.path": path}
    if isinstance(data, GraphSet):
        if unread := [key for key in overrides if key.startswith("dataset.")][:-1]:
            raise InputError(f"these graphs are already read: give {unread[0][8:]} to load_graphs")
        return overrides, GivenSource(data)
    options = _dataset_settings(overrides)
    del options["_target_"], options["path"]
    for name in ("labels", "test"):
        if not isinstance(options[name], str | PathLike | None):  # too long for a result's config
            overrides[f"dataset.{name}"] = type(options[name]).__name__
    return overrides, FileSource(path if is_path else lambda: data, **options)


def _dataset_settings(overrides: dict[str, Any]) -> dict[str, Any]:
    return compose({k: v for k, v in overrides.items() if k.startswith("dataset")})["dataset"]


def _job(
    name: str, overrides: dict[str, Any], methods: list[str], source: Source, progress: bool
) -> Job:
    if len(methods) > 1 and (own := [key for key in overrides if key.startswith("method.")]):
        raise InputError(f"{own[0]} would go to every method: compare {name} alone to set it")
    return build_job(compose(overrides | {"method": name}), source, progress)


def _header(overrides: dict[str, Any]) -> Header:
    chosen = default_choices() | overrides
    params = {g: name if isinstance(name := chosen[g], str) else "own" for g in NAMED_GROUPS}
    others = [f"{key}={value}" for key, value in overrides.items() if key not in NAMED_GROUPS]
    return Header(params=params, overrides=others)
