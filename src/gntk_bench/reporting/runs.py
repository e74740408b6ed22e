"""Sorting results into those that can be compared, and giving each a name of its own."""

import json
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from itertools import combinations
from math import prod
from typing import Any, TypeVar

from gntk_bench.reporting.published import published
from gntk_bench.reporting.summary import dataset_name, flatten, machines, model_name
from gntk_bench.results import Result

Item = TypeVar("Item")
Key = TypeVar("Key", bound=Hashable)

_INCIDENTAL = ("job", "threads", "device", "cache", "classifier.count", "protocol.")
_GROUPS_BEHIND = {"search": ("search", "arch"), "kernel_options": ("classifier",)}


@dataclass(frozen=True)
class Run:
    """Two runs can be compared if, and only if, they have the same `data` and `protocol`.

    Attributes:
        data: names the graphs, labels, folds and task.
        model: names the method and its settings; no other run that it can be compared with has it.
    """

    result: Result
    data: str
    protocol: str
    model: str

    @property
    def method(self) -> str:
        return self.result.params["method"]

    @property
    def unit(self) -> int:
        """Scores of classes are shown in percent."""
        return 1 if self.result.data.classes is None else 100

    @property
    def score(self) -> float:
        return self.unit * self.result.score

    @property
    def seconds(self) -> float:
        return self.result.full_seconds

    @property
    def cached(self) -> bool:
        return self.result.cache.used

    @property
    def machines(self) -> list[str]:
        return machines(self.result)

    @property
    def settings(self) -> str:
        """The same for one model, whatever its protocol."""
        return json.dumps([model_name(self.result), _without(_settings(self.result), _INCIDENTAL)])

    @property
    def published(self) -> str:
        config, params = self.result.config, self.result.params
        is_theirs = config["dataset"]["_target_"].endswith(".PaperSource")
        if not is_theirs or config["subsample"] or self.result.metric != "accuracy":
            return ""
        row = self.result.entry or (params["arch"] if self.method == "gnn" else self.method)
        return published(row, config["dataset"]["name"])


def group(items: Iterable[Item], key: Callable[[Item], Key]) -> dict[Key, list[Item]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return dict(groups)


def name_runs(results: Sequence[Result]) -> list[Run]:
    data = _names(results, dataset_name, _data_key)
    protocols = _names(results, lambda result: result.params["protocol"], _protocol_key)
    places = dict(zip(map(id, results), zip(data, protocols, strict=True), strict=True))
    suffixes = {}
    for alike in group(results, model_name).values():
        settings = {id(result): _settings(result) for result in alike}
        pairs = []
        for a, b in combinations(alike, 2):
            free = _may_differ(places[id(a)], places[id(b)], is_entry=bool(a.entry))
            pairs.append([_without(settings[id(result)], free) for result in (a, b)])
        keys = _telling_keys(pairs)
        if any(result.config["search"] for result in alike) and not alike[0].entry:
            keys = list(dict.fromkeys(["architectures", *keys]))  # `arch` alone would mislead
        for place, found in settings.items():
            suffixes[place] = "".join(f" {key}={found[key]}" for key in keys if key in found)
    return [Run(r, *places[id(r)], model_name(r) + suffixes[id(r)]) for r in results]


def _may_differ(first: tuple[str, str], second: tuple[str, str], is_entry: bool) -> tuple[str, ...]:
    """The settings in which runs with these data and protocols can differ, and be one model."""
    if first == second:
        return ()
    by_data = ("arch.", "method.") if is_entry and first[0] != second[0] else ()
    return *_INCIDENTAL, *by_data


def _without(settings: dict[str, str], prefixes: tuple[str, ...]) -> dict[str, str]:
    return {key: value for key, value in settings.items() if not key.startswith(prefixes)}


def _names(
    results: Sequence[Result], name: Callable[[Result], str], key: Callable[[Result], str]
) -> list[str]:
    """Where unlike things have one name, each gets a number too."""
    kinds = group(dict.fromkeys((name(r), key(r)) for r in results), lambda pair: pair[0])
    numbered = {
        pair: f"{text} #{number}" if len(pairs) > 1 else text
        for text, pairs in kinds.items()
        for number, pair in enumerate(pairs, start=1)
    }
    return [numbered[name(result), key(result)] for result in results]


def _data_key(result: Result) -> str:
    data, weights = result.data, result.config["task"]["class_weight"]
    return json.dumps([data.fingerprint, data.splits_fingerprint, result.metric, weights])


def _protocol_key(result: Result) -> str:
    """Less what the folds' fingerprint covers, and what only counts among a kernel's candidates."""
    elsewhere = ("split", "folds", "repeats", "groups", "file", "scalings", "grid_size")
    settings = result.config["protocol"]
    return json.dumps({k: v for k, v in settings.items() if k not in elsewhere}, sort_keys=True)


def _settings(result: Result) -> dict[str, str]:
    """What may tell two runs of one model apart, the most telling first."""
    config, reads = result.config, result.reads
    groups = ["method", *(g for name in reads for g in _GROUPS_BEHIND.get(name, (name,)))]
    found: dict[str, Any] = {}
    if "search" in reads:
        config = dict(config) | {"arch": _without(config["arch"], tuple(config["search"]))}
        found["architectures"] = prod(
            len(x) for k, x in config["search"].items() if k in result.config["arch"]
        )
    if "recipe" in reads:
        found["recipes"] = prod(
            len(x) for k, x in config["search"].items() if k in config["recipe"]
        )
    found |= flatten({name: config[name] for name in (*groups, "seed", "threads")})
    if "kernel_options" in reads:
        found["protocol.scalings"] = config["protocol"]["scalings"]
    found |= {
        "device": result.provenance["device"],
        "job": result.job.replace("-", "")[12:20],
    }
    return {
        key: str(value).rpartition(".")[2] if key.endswith("_target_") else str(value)
        for key, value in found.items()
    }


def _telling_keys(pairs: list[list[dict[str, str]]]) -> list[str]:
    """A few keys that tell apart the two of each pair, unless they are the same."""
    pairs = [[a, b] for a, b in pairs if a != b]
    chosen = []
    while pairs:
        told = Counter(k for a, b in pairs for k in a | b if k != "job" and a.get(k) != b.get(k))
        # Among equals, the first that sets a budget says more than one that follows from it.
        chosen.append(max(told, key=lambda k: (told[k], k.endswith("epochs"))) if told else "job")
        pairs = [[a, b] for a, b in pairs if told and a.get(chosen[-1]) == b.get(chosen[-1])]
    return chosen
