"""A result's settings in words, by key: whatever may tell it from another."""

from collections.abc import Mapping
from dataclasses import asdict
from math import prod
from pathlib import PurePath
from typing import Any

from gntk_bench.networks.recipe import Recipe
from gntk_bench.results import Finished, Result

Words = dict[str, str]

#: Settings that leave a model the same one, on other data or under another protocol.
INCIDENTAL = ("version", "threads", "device", "cache", "classifier.count", "protocol.")
UNLIMITED = "until a plateau"

_GROUPS_BEHIND = {"search": ("search", "arch"), "kernel_options": ("classifier",)}
_FOLD_KEYS = ("split", "folds", "repeats", "groups", "file")
_SEARCH_KEYS = ("scalings", "grid_size", "race")
_COUNTED = (
    *("architectures", "recipes", "blocks", "MLP layers", "epochs", "threads", "landmarks"),
    *("graphs", "folds", "repeats", "inner folds", "steps", "samples", "grid values"),
)
_NOUNS = {
    "mlp_layers": "MLP layers",
    "classifier.count": "grid values",
    "classifier.smallest": "grid from",
    "classifier.largest": "grid to",
    "cache.enabled": "cache",
    "protocol.race": "racing",
    "protocol.file": "folds from",
    "protocol.groups": "grouped by",
    "backend.name": "back end",
    "device": "on",
}
_METRICS = {"roc_auc": "ROC-AUC", "rmse": "RMSE", "mae": "MAE"}


def flatten(tree: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in tree.items():
        name = f"{prefix}{key}"
        flat |= flatten(value, f"{name}.") if isinstance(value, Mapping) else {name: value}
    return flat


def metric_name(metric: str) -> str:
    return _METRICS.get(metric, metric.replace("_", " "))


def noun(key: str) -> str:
    last = key.rpartition(".")[2]
    return _NOUNS.get(key) or _NOUNS.get(last) or last.replace("_", " ")


def phrase(key: str, value: Any) -> str:
    """Such as `2 blocks`, `dropout 0.5` or `no jumping knowledge`."""
    if key.endswith("_target_"):
        return value.rpartition(".")[2]
    name = noun(key)
    if isinstance(value, bool):
        return f"with {name}" if value else f"no {name}"
    if name in _COUNTED and isinstance(value, int):
        return f"{value:,} {name.removesuffix('s') if value == 1 else name}"
    return f"{name} {value_text(value)}"


def value_text(value: Any) -> str:
    if isinstance(value, Mapping):
        return " ".join(phrase(key, inner) for key, inner in value.items())
    if isinstance(value, list | tuple):
        return "/".join(map(value_text, value))
    return str(value)


def in_words(settings: Mapping[str, Any]) -> Words:
    """What is null or `auto` has no words, like a key that an older result lacks."""
    given = {key: value for key, value in settings.items() if value not in (None, "auto")}
    return {key: phrase(key, value) for key, value in given.items()}


def without(settings: Mapping[str, Any], prefixes: tuple[str, ...]) -> dict[str, Any]:
    return {key: value for key, value in settings.items() if not key.startswith(prefixes)}


def landmarks(result: Finished) -> int | None:
    """Of a method that approximates its kernel. The others of a sweep ignore the key."""
    return result.config.get("landmarks") if "landmarks" in result.reads else None


def epochs(result: Result) -> int | None:
    """The trainer's limit overrules the recipe's."""
    return result.config["trainer"].get("max_epochs") or result.config["recipe"]["epochs"]


def arch_settings(config: Mapping[str, Any]) -> dict[str, Any]:
    """The first release's results lack the slope, and ran with a plain ReLU."""
    return {**config["arch"], "negative_slope": config["arch"].get("negative_slope", 0.0)}


def architectures_tried(config: Mapping[str, Any]) -> dict[str, Any]:
    """Each field's value, or the list of those that were searched."""
    return {key: config["search"].get(key, value) for key, value in arch_settings(config).items()}


def configuration(family: Mapping[str, Any]) -> str:
    """A family's architecture and recipe: neither its scaling nor how it fared."""
    return str(
        {k: v for k, v in family.items() if k not in ("scaling", "score", "dropped", "folds")}
    )


def model_settings(result: Result) -> Words:
    """Those that the method read, the most telling first. The seed is not among them."""
    config, reads, searched = result.config, result.reads, result.config["search"]
    config = dict(config) | {"recipe": asdict(Recipe()) | config["recipe"]}  # as the release's ran
    config["arch"] = arch_settings(config)
    found: dict[str, Any] = {"landmarks": landmarks(result)}
    if "search" in reads:
        found["architectures"] = prod(len(x) for k, x in searched.items() if k in config["arch"])
    if "recipe" in reads:
        found["recipes"] = prod(len(x) for k, x in searched.items() if k in config["recipe"])
        found["epochs"] = searched.get("epochs") or epochs(result)
    groups = ["method", *(g for name in reads for g in _GROUPS_BEHIND.get(name, (name,)))]
    found |= flatten({name: config[name] for name in (*groups, "threads") if name in config})
    for key in searched:
        found |= {f"arch.{key}": None, f"recipe.{key}": None}
        if "recipe" not in reads and key in config["recipe"]:
            found[f"search.{key}"] = None
    found |= {"recipe.epochs": None, "trainer.max_epochs": None}
    if "kernel_options" in reads:
        found["protocol.scalings"] = config["protocol"]["scalings"]
    if config["protocol"].get("race") is False:
        found["protocol.race"] = False
    words = in_words(found | {"device": result.provenance["device"]})
    return words if "recipe" not in reads else {"epochs": UNLIMITED} | words


def protocol_settings(result: Result) -> Words:
    """Less what makes the folds, and what only shapes a method's own search."""
    settings = result.config["protocol"]
    own = {key: value for key, value in settings.items() if key not in _FOLD_KEYS + _SEARCH_KEYS}
    return in_words(own)


def task_settings(result: Result) -> Words:
    """The metric, and how the folds are made from the graphs, whatever the seed."""
    protocol, folds = result.config["protocol"], len(result.folds)
    repeats = protocol["repeats"] if protocol["repeats"] > 1 else None
    return {
        "folds": "one split" if folds == 1 else phrase("folds", folds // (repeats or 1)),
        "metric": f"by {metric_name(result.metric)}",
        "splits": f"{result.data.splits} folds",
        **in_words(
            {
                "graphs": result.data.graphs,
                "repeats": repeats,
                "class_weight": result.config["task"]["class_weight"],
                "protocol.file": protocol["file"],
                "protocol.groups": protocol["groups"],
            }
        ),
    }


def source_settings(result: Result) -> Words:
    """How the graphs were read."""
    source = flatten(result.config["dataset"], "dataset.")
    if path := source.pop("dataset.path", None):
        source["dataset.folder"] = PurePath(str(path)).parent
    return in_words(source)
