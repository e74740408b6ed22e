"""The params and metrics that a result is logged with."""

import pydoc
import re
from statistics import fmean
from typing import Any

from gntk_bench.reporting.settings import flatten, without
from gntk_bench.results import Finished, Result, StudyResult

#: A metric's name, value and step.
Point = tuple[str, float, int]

# The keys behind each of the optional settings that a result's `reads` may name.
_READ_THROUGH = {
    "search": ("arch.", "search."),
    "kernel_options": ("classifier.", "protocol.scalings", "protocol.grid_size", "protocol.race"),
    "cache": ("cache.",),
    "backend": ("backend.",),
    "recipe": ("recipe.",),
    "trainer": ("trainer.",),
    "landmarks": ("landmarks",),
}


def params_of(result: Finished) -> dict[str, Any]:
    """Only the settings that the job read. `result.json` has them all."""
    unread = [
        key for name, keys in _READ_THROUGH.items() if name not in result.reads for key in keys
    ]
    if result.config["shard"]["count"] == 1:
        unread.append("shard.")
    params = without(flatten(result.config), tuple(unread))
    ignored = getattr(pydoc.locate(result.config["method"]["_target_"]), "unread", ())
    for field in result.config["recipe"]:
        if field in ignored or "recipe" not in result.reads:
            params.pop(f"recipe.{field}", None)
            params.pop(f"search.{field}", None)
    for field in result.config["search"]:  # whose values replace the single one
        params.pop(f"arch.{field}", None)
        params.pop(f"recipe.{field}", None)
    params["entry"] = result.entry
    if isinstance(result, StudyResult):
        params["study"] = result.study
    if isinstance(result, Result):
        params["selected_on_test"] = result.selected_on_test
    return params


def metrics_of(result: Finished) -> list[Point]:
    values = result.metrics | flatten(result.seconds, "seconds.")
    values["seconds.cached"] = result.cache.original_seconds
    curves: list[Point] = []
    if isinstance(result, Result):
        values["candidates"] = result.candidates
        values["fits_at_iteration_limit"] = result.fits_at_iteration_limit
        values |= flatten(result.bound or {}, "bound.")
        values |= _by_target(result)
        optional = {
            "bound.seconds": result.bound_seconds,
            "converged": result.converged,
            "steps": result.steps,
        }
        values |= {name: float(value) for name, value in optional.items() if value is not None}
        for name in result.folds[0].curves:
            # As far as every fold's network trained.
            epochs = zip(*(fold.curves[name] for fold in result.folds), strict=False)
            known = ((k, folds) for k, folds in enumerate(epochs, start=1) if None not in folds)
            curves += [(f"curve.{name}", fmean(folds), k) for k, folds in known]
    return [*((name, value, 0) for name, value in values.items()), *curves]


def _by_target(result: Result) -> dict[str, float]:
    """MLflow takes few characters in a name. One that loses some gets its number, to stay apart."""
    found: dict[str, float] = {}
    for number, (target, metrics) in enumerate((result.targets or {}).items(), start=1):
        plain = re.sub(r"[^\w -]+", "_", target)[:100]
        found |= flatten(metrics, f"target.{plain if plain == target else f'{number}.{plain}'}.")
    return found
