"""From a resolved config, as plain dictionaries, to frozen objects."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import platformdirs
from hydra.utils import get_object, instantiate

from gntk_bench.app.folds import SplitOptions
from gntk_bench.app.identity import identify
from gntk_bench.architecture import Architecture
from gntk_bench.data.dataset import Dataset, FileSource, Source
from gntk_bench.devices import resolve_device
from gntk_bench.errors import ImpossibleError, InputError, require_integer
from gntk_bench.evaluation.method import Method
from gntk_bench.evaluation.protocols import Protocol
from gntk_bench.evaluation.tasks import TaskOptions
from gntk_bench.kernels.backends import select_backend
from gntk_bench.kernels.cache import StackCache
from gntk_bench.kernels.tiling import Shard
from gntk_bench.methods.kernel_method import KernelOptions
from gntk_bench.methods.search import Search
from gntk_bench.networks.recipe import Recipe
from gntk_bench.studies.study import Study

Settings = Mapping[str, Any]


@dataclass(frozen=True)
class Job:
    """`key` is the same for jobs whose settings differ only where they are not read.

    `reads` names the optional settings that are read, such as `search` and `recipe`.
    """

    source: Source
    task: TaskOptions
    splits: SplitOptions
    protocol: Protocol
    method: Method
    seed: int
    shard: Shard
    study: Study | None
    subsample: int | None
    key: str
    reads: list[str]

    def load(self) -> tuple[Dataset, list[int] | None]:
        """The data; and for a subsample, which has no published folds, its graphs' positions."""
        dataset = self.source.load()
        if self.subsample is None or self.subsample >= len(dataset.graphs):
            return dataset, None
        order = np.random.default_rng(self.seed).permutation(len(dataset.graphs))
        positions = np.sort(order[: self.subsample])
        return Dataset(dataset.graphs[positions]), positions.tolist()


def build_job(settings: Settings, progress: bool) -> Job:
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
        if splits.file or splits.groups or splits.split == "errica":
            raise InputError("subsample cannot go with folds or groups that are given")
    scalings = protocol.pop("scalings")
    require_integer("protocol.grid_size", protocol.pop("grid_size"))
    grid = dict(settings["search"])
    if isinstance(grid.get("aggregate"), list):
        grid["aggregate"] = [_rules(option) for option in grid["aggregate"]]
    resolve_device(settings["trainer"].get("accelerator", "auto"))

    # A method's constructor gets those of these that it names.
    offered = {
        "search": Search(architecture(**settings["arch"]), grid),
        "kernel_options": KernelOptions(construct("classifier", settings["classifier"]), scalings),
        "backend": select_backend(**settings["backend"]),
        "cache": _cache(**settings["cache"]),
        "recipe": Recipe(**settings["recipe"]),
        "trainer": settings["trainer"],
        "seed": settings["seed"],
        "progress": progress,
    }
    source, task = build_source(settings["dataset"]), TaskOptions(**settings["task"])
    method = construct("method", settings["method"], offered)
    study = settings["study"] and construct(
        "study", settings["study"], offered | {"method": method, "task": task}
    )
    if settings["save_model"] and (study or not method.saveable):
        raise ImpossibleError("only gntk, gnn and twin can be saved: set save_model=false")
    readers = [
        _target(group, settings[group])[0] for group in ("method", "study") if settings[group]
    ]
    named = {name for reader in readers for name in inspect.signature(reader).parameters}
    key, reads = identify(settings, named, method)
    return Job(
        source=source,
        task=task,
        splits=splits,
        protocol=construct("protocol", protocol),
        method=method,
        seed=settings["seed"],
        shard=Shard(**settings["shard"]),
        study=study or None,
        subsample=settings["subsample"],
        key=key,
        reads=reads,
    )


def architecture(**settings: Any) -> Architecture:
    """The `_target_` of the `gntk_bench/arch` group in other Hydra apps."""
    return Architecture(**{**settings, "aggregate": _rules(settings["aggregate"])})


def build_source(settings: Settings) -> Source:
    """A `_target_` that is no `Source` returns graphs itself, as a PyG dataset's class does."""
    target, arguments = _target("dataset", settings)
    if isinstance(target, type) and issubclass(target, Source):
        return construct("dataset", settings)
    options = arguments.pop("read", {})
    _require_call("dataset", target, **arguments)
    return FileSource(
        instantiate({"_target_": target, **arguments}, _partial_=True, _convert_="all"), **options
    )


def construct(group: str, settings: Settings, offered: Settings | None = None) -> Any:
    """Call the `_target_` with the other keys, and with each of `offered` that it names.

    A key that has a `_target_` of its own is passed as a function, with its other keys bound.
    """
    target, arguments = _target(group, settings)
    for key, value in arguments.items():
        if isinstance(value, dict) and "_target_" in value:
            function, bound = _target(f"{group}.{key}", value)
            arguments[key] = partial(function, **bound)
    wanted = inspect.signature(target).parameters
    arguments = {key: value for key, value in (offered or {}).items() if key in wanted} | arguments
    _require_call(group, target, **arguments)
    return target(**arguments)


def _target(group: str, settings: Settings) -> tuple[Callable[..., Any], dict[str, Any]]:
    arguments = dict(settings)
    if "_target_" not in arguments:
        raise InputError(f"{group} needs a _target_; it has only {', '.join(arguments)}")
    path = arguments.pop("_target_")
    try:
        return get_object(path), arguments
    except (ImportError, ValueError) as error:
        cause = error.__cause__ or error
        raise InputError(f"{group}: cannot import {path} ({cause}); is it on PYTHONPATH?") from None


def _require_call(group: str, target: Callable[..., Any], /, *args: Any, **kwargs: Any) -> None:
    try:
        inspect.signature(target).bind(*args, **kwargs)
    except TypeError as error:
        raise InputError(f"{group}: {target.__name__}: {error}") from None


def _rules(aggregate: Any) -> Any:
    if isinstance(aggregate, list):
        return [_rules(rule) for rule in aggregate]
    if not isinstance(aggregate, dict):
        return aggregate
    target, arguments = _target("arch.aggregate", aggregate)
    _require_call("arch.aggregate", target, "graph", "self_weight", **arguments)
    return partial(target, **arguments)


def _cache(enabled: bool, folder: str | None) -> StackCache | None:
    default = platformdirs.user_cache_path("gntk-bench") / "kernels"
    return StackCache(Path(folder).expanduser() if folder else default) if enabled else None
