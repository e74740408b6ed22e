"""From resolved settings, as plain dictionaries, to a job's frozen parts."""

import inspect
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

import platformdirs

from gntk_bench.comparison.folds import SplitOptions, Splits
from gntk_bench.comparison.identity import identify
from gntk_bench.comparison.targets import (
    Settings,
    architecture,
    construct,
    factory,
    rules,
    target_of,
)
from gntk_bench.data.dataset import Source
from gntk_bench.devices import resolve_device
from gntk_bench.errors import ImpossibleError, InputError, require_integer
from gntk_bench.evaluation.method import Method
from gntk_bench.evaluation.protocols import Protocol
from gntk_bench.evaluation.tasks import TaskOptions
from gntk_bench.kernels.backends import select_backend
from gntk_bench.kernels.cache import KernelCache
from gntk_bench.kernels.engine.tiling import Shard
from gntk_bench.methods.kernel_method import KernelOptions
from gntk_bench.methods.search import Search, combinations, split_grid
from gntk_bench.networks.recipe import Recipe
from gntk_bench.studies.study import Study


@dataclass(frozen=True, kw_only=True)
class Job:
    """One method on one data set, under a protocol or in a study.

    Attributes:
        splits: how to make the folds, or the folds themselves.
        key: the same for jobs whose settings differ only where they are not read.
        reads: the optional settings that are read, such as `search` and `recipe`.
        progress: show progress bars.
    """

    settings: Settings
    source: Source
    task: TaskOptions
    splits: SplitOptions | Splits
    protocol: Protocol
    method: Method
    study: Study | None
    seed: int
    shard: Shard
    subsample: int | None
    save_model: bool
    key: str
    reads: list[str]
    progress: bool

    def identity(self, data_key: str) -> str:
        return f"{self.key}-{data_key}"


def build_job(settings: Settings, source: Source, progress: bool = False) -> Job:
    """Check every setting, whether or not this method reads it. No data is loaded."""
    require_integer("seed", settings["seed"], minimum=0)
    if settings["seed"] >= 2**32:
        raise InputError(f"seed must be below 2**32; got {settings['seed']}")
    protocol = dict(settings["protocol"])
    splits = SplitOptions(
        **{field.name: protocol.pop(field.name) for field in fields(SplitOptions)}
    )
    if settings["subsample"] is not None:
        require_integer("subsample", settings["subsample"], minimum=2)
    if settings["landmarks"] is not None:
        require_integer("landmarks", settings["landmarks"])
    scalings = protocol.pop("scalings")
    require_integer("protocol.grid_size", protocol.pop("grid_size"))
    selection = construct("protocol", protocol)
    classifier = construct("classifier", settings["classifier"])
    if selection.selects_on_test:
        classifier = classifier.as_published()
    grid, recipe_grid = split_grid(settings["search"])
    recipe = Recipe(**settings["recipe"])
    for change in combinations(recipe_grid):
        replace(recipe, **change)
    if isinstance(grid.get("aggregate"), list):
        grid["aggregate"] = [rules(option) for option in grid["aggregate"]]
    resolve_device(settings["trainer"].get("accelerator", "auto"))

    # A method's constructor gets those of these that it names.
    offered = {
        "search": Search(architecture(**settings["arch"]), grid),
        "kernel_options": KernelOptions(classifier, scalings),
        "backend": select_backend(**settings["backend"]),
        "cache": _cache(**settings["cache"]),
        "recipe": recipe,
        "trainer": _trainer(settings["trainer"]),
        "seed": settings["seed"],
        "landmarks": settings["landmarks"],
        "progress": progress,
    }
    task = TaskOptions(**settings["task"])
    method, study = construct("method", settings["method"], offered).with_recipes(recipe_grid), None
    if settings["study"]:
        study = construct("study", settings["study"], offered | {"method": method, "task": task})
    if settings["save_model"] and (study or not method.saveable):
        subject = "a study" if study else type(method).__name__
        raise ImpossibleError(f"{subject} has no model to save: set save_model=false")
    readers = [target_of(g, settings[g])[0] for g in ("method", "study") if settings[g]]
    named = {name for reader in readers for name in inspect.signature(reader).parameters}
    key, reads = identify(settings, named, method)
    return Job(
        settings=settings,
        source=source.at_level(task.level),
        task=task,
        splits=splits,
        protocol=selection,
        method=method,
        study=study,
        seed=settings["seed"],
        shard=Shard(**settings["shard"]),
        subsample=settings["subsample"],
        save_model=settings["save_model"],
        key=key,
        reads=reads,
        progress=progress,
    )


def _trainer(settings: Settings) -> dict[str, Any]:
    """With a function that makes it in place of each callback and logger, for each network anew.

    They may be given alone, in a list, or by name.
    """
    arguments = dict(settings)
    for key in ("callbacks", "logger"):
        given = arguments.get(key)
        if isinstance(given, dict):
            given = [given] if "_target_" in given else list(given.values())
        if isinstance(given, list):
            arguments[key] = [factory(f"trainer.{key}", entry) for entry in given]
    return arguments


def _cache(enabled: bool, folder: str | None, max_gb: float | None) -> KernelCache | None:
    default = platformdirs.user_cache_path("gntk-bench") / "kernels"
    place = Path(folder).expanduser().absolute() if folder else default
    return KernelCache(place, max_gb) if enabled else None
