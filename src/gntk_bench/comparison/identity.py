"""What makes two jobs the same work."""

import json
import pydoc
from collections.abc import Iterator, Mapping, Set
from typing import Any

from gntk_bench.evaluation.method import Method
from gntk_bench.fingerprints import fingerprint, source_of
from gntk_bench.kernels.kernel import FORMULA_VERSION
from gntk_bench.methods.search import split_grid

#: Each key that the first release lacked, with its default; a recipe's is that of `short`.
#: At that value it is no part of a job's identity, so that finished jobs stay finished.
ADDED_KEYS: dict[str, Any] = {
    "arch.negative_slope": 0,
    "recipe.weight_decay": 0,
    "recipe.validation": 0,
    "recipe.patience": 20,
    "recipe.average_over": 0,
    "recipe.scaled_start": False,
    "protocol.race": True,
    "classifier.solver": "auto",
    "recipe.node_dropout": 0.5,
    "recipe.node_batch_norm": False,
    "landmarks": None,
    "task.level": "auto",
    "task.hidden_links": 0.15,
    "dataset.nodes": None,
    "dataset.log_target": False,
    "dataset.series": None,
    "dataset.lags": 4,
    "dataset.horizon": 1,
    "dataset.test_share": 0.2,
    "dataset.node_attributes": None,
    "dataset.standardise": False,
    "dataset.test": None,
    "dataset.key": None,
    "dataset.verbatim_labels": False,
    "dataset.sheet": None,
    "dataset.quotes": "auto",
}

_ALWAYS_READ = ("dataset", "task", "method", "study", "seed", "subsample", "threads", "save_model")


def identify(settings: Mapping[str, Any], named: Set[str], method: Method) -> tuple[str, list[str]]:
    """A job's key, and which optional settings it reads: those `named` by its constructors."""
    settings = _without_added_defaults(settings)
    protocol = {key: value for key, value in settings["protocol"].items() if key != "grid_size"}
    grid, recipe_grid = split_grid(settings["search"])
    unsearched = {k: v for k, v in settings["arch"].items() if k not in grid}
    optional = {
        "search": [unsearched, grid],
        "kernel_options": [settings["classifier"], protocol.pop("scalings")],
        "cache": settings["cache"]["enabled"],
        "backend": settings["backend"],
        "recipe": settings["recipe"] | recipe_grid,
        "trainer": settings["trainer"],
    } | {name: settings[name] for name in ("landmarks",) if name in settings}
    reads = [name for name in optional if name in named]
    read = {
        **{name: optional[name] for name in reads},
        **{name: settings[name] for name in _ALWAYS_READ},
        **{name: settings[name] for name in settings.keys() & ADDED_KEYS.keys() - optional.keys()},
        "protocol": protocol,
        "computed_by": [method.backend, method.device.type],
    }
    return _hash(read), reads


def _without_added_defaults(settings: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    kept = {}
    for name, value in settings.items():
        key = f"{prefix}{name}"
        if isinstance(value, Mapping):
            kept[name] = _without_added_defaults(value, f"{key}.")
        elif key not in ADDED_KEYS or value != ADDED_KEYS[key]:
            kept[name] = value
    return kept


def _hash(settings: Mapping[str, Any]) -> str:
    """Of the settings, and of the files that hold a user's `_target_`s."""
    settings = json.loads(json.dumps(settings, default=str))  # Python callers may pass functions
    own = sorted({path for path in _targets(settings) if not path.startswith("gntk_bench.")})
    sources = (source_of(pydoc.locate(path)) for path in own)
    return fingerprint(FORMULA_VERSION, settings, *sources)[:16]


def _targets(node: Any) -> Iterator[str]:
    if isinstance(node, Mapping):
        yield from [node["_target_"]] if "_target_" in node else []
        node = list(node.values())
    for child in node if isinstance(node, list) else ():
        yield from _targets(child)
