"""What data sets and runs are called. Where two would share a name, each says what differs."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from pathlib import PurePath
from typing import Any

from gntk_bench.reporting import settings
from gntk_bench.reporting.grouping import Seeds, comparable, draw_of, group, seed_of
from gntk_bench.reporting.settings import INCIDENTAL, Words, phrase, without
from gntk_bench.results import Finished, Result

_TARGET_NOTE = "the target is "
_LAST_RESORTS = ("dataset.folder", "version", "seeds", "draw")


@dataclass(frozen=True)
class Name:
    """What a result is called among others. Seeds of one model have the same name.

    Attributes:
        data: the graphs, labels, folds and task, such as `mutag (3 folds)`.
        title: `data`, with the protocol if it was run under several. Verdicts go by this.
        model: the method and its settings, such as `gnn gin (3 epochs)`.
        short: `model`, with only what tells it from its rivals on the same folds.
    """

    data: str
    protocol: str
    title: str
    model: str
    short: str


def source_name(params: Mapping[str, str], config: Mapping[str, Any]) -> str:
    """The ready-made set or the user's file. A job has this before it has a result."""
    name, source = params["dataset"], config["dataset"]
    if name not in ("file", "tu", "pyg"):
        return name
    return PurePath(str(source.get("path") or source.get("name") or source["_target_"])).name


def dataset_name(result: Finished, differences: Sequence[str] = ()) -> str:
    """Such as `mutag` or `molecules.csv (target active)`."""
    noted = (n.removeprefix(_TARGET_NOTE) for n in result.data.notes if n.startswith(_TARGET_NOTE))
    target = result.config["dataset"].get("target") or next(noted, None)
    always = [phrase("target", target)] if target and target != "target" else []
    always += [phrase("graphs", result.data.graphs)] if result.config["subsample"] else []
    level = getattr(result.data, "level", None)
    always += [f"{level}s"] if level in ("edge", "link") else []
    return qualified(source_name(result.params, result.config), [*always, *differences])


def model_name(result: Finished, differences: Sequence[str] = ()) -> str:
    """The entry; or the method, with the architecture if it reads one."""
    method = result.params["method"]
    plain = f"{method} {result.params['arch']}" if "search" in result.reads else method
    count = settings.landmarks(result)
    always = [phrase("landmarks", count)] if count else []
    return qualified(result.entry or plain, [*always, *differences])


def qualified(name: str, phrases: Sequence[str]) -> str:
    return f"{name} ({', '.join(dict.fromkeys(phrases))})" if phrases else name


def names(results: Sequence[Result]) -> list[Name]:
    """Each result's, in their order."""
    sets = comparable(results)
    by_job = {
        result.job: name
        for models, called in zip(sets, name_sets(sets), strict=True)
        for seeds, name in zip(models, called, strict=True)
        for result in seeds
    }
    return [by_job[result.job] for result in results]


def name_sets(sets: list[list[Seeds]]) -> list[list[Name]]:
    """A name for each model of each `comparable` set."""
    places = list(zip(_data_names(sets), _protocol_names(sets), strict=True))
    protocols = Counter(data for data, _ in places)
    models = _model_names(
        [(seeds, place) for some, place in zip(sets, places, strict=True) for seeds in some]
    )
    named = []
    for some, (data, protocol) in zip(sets, places, strict=True):
        title = f"{data} under protocol {protocol}" if protocols[data] > 1 else data
        short = _model_names([(seeds, (data, protocol)) for seeds in some])
        jobs = [seeds[0].job for seeds in some]
        named.append([Name(data, protocol, title, models[job], short[job]) for job in jobs])
    return named


def _data_names(sets: list[list[Seeds]]) -> list[str]:
    """Sets that differ only in their protocol get the same."""

    def identity(seeds: Seeds) -> str:
        draws = sorted(set(map(draw_of, seeds)))
        return str((dataset_name(seeds[0]), draws, settings.task_settings(seeds[0])))

    distinct, called = {identity(models[0]): models[0] for models in sets}, {}
    for alike in group(distinct, lambda key: dataset_name(distinct[key][0])).values():
        words = [_data_settings(distinct[key]) for key in alike]
        for key, differences in zip(alike, tell_apart(words), strict=True):
            called[key] = dataset_name(distinct[key][0], differences)
    return [called[identity(models[0])] for models in sets]


def _data_settings(seeds: Seeds) -> Words:
    first, numbers = seeds[0], sorted(set(map(seed_of, seeds)))
    graphs, folds = draw_of(first)
    words = settings.task_settings(first) | settings.source_settings(first)
    words["kind"] = "regression" if first.data.classes is None else "classification"
    if first.data.subsample is None:
        words["version"] = f"version {graphs[:6]}"
    return words | {
        "seeds": phrase("seeds" if len(numbers) > 1 else "seed", numbers),
        "draw": f"version {graphs[:6]}/{folds[:6]}",
        "option": f"dataset {first.params['dataset']}",
    }


def _protocol_names(sets: list[list[Seeds]]) -> list[str]:
    firsts, called = [models[0][0] for models in sets], {}
    for name, alike in group(firsts, lambda result: result.params["protocol"]).items():
        words = list(map(settings.protocol_settings, alike))
        for result, differences in zip(alike, tell_apart(words), strict=True):
            called[result.job] = qualified(name, differences)
    return [called[result.job] for result in firsts]


def _model_names(models: list[tuple[Seeds, tuple[str, str]]]) -> dict[str, str]:
    """By each model's first job. It comes with the names of its data and protocol."""
    places, called = {seeds[0].job: place for seeds, place in models}, {}
    for alike in group((seeds[0] for seeds, _ in models), model_name).values():
        words = {r.job: settings.model_settings(r) | {"version": _version(r)} for r in alike}
        pairs = []
        for a, b in combinations(words, 2):
            free = _may_differ(places[a], places[b], is_entry=bool(alike[0].entry))
            pairs.append((without(words[a], free), without(words[b], free)))
        keys = _telling_keys(pairs)
        searched = any(found.get("architectures", "1 ")[:2] != "1 " for found in words.values())
        if searched and not alike[0].entry:  # the architecture's name alone would mislead
            keys = ["architectures", *keys]
        for result in alike:
            found = words[result.job]
            called[result.job] = model_name(result, [found[key] for key in keys if key in found])
    return called


def _version(result: Result) -> str:
    return f"version {result.job.replace('-', '')[12:20]}"


def _may_differ(first: tuple[str, str], second: tuple[str, str], is_entry: bool) -> tuple[str, ...]:
    """The settings in which runs with these data and protocols can differ, and be one model."""
    if first == second:
        return ()
    by_data = ("arch.", "method.") if is_entry and first[0] != second[0] else ()
    return *INCIDENTAL, *by_data


def tell_apart(things: Sequence[Words]) -> list[list[str]]:
    """For each, the few phrases that no unlike one shares."""
    keys = _telling_keys(list(combinations(things, 2)))
    return [[words[key] for key in keys if key in words] for words in things]


def _telling_keys(pairs: list[tuple[Words, Words]]) -> list[str]:
    """A few keys that tell apart the two of each pair, unless they are the same."""
    pairs, chosen = [(a, b) for a, b in pairs if a != b], []
    while pairs:
        told = Counter(key for a, b in pairs for key in a | b if a.get(key) != b.get(key))
        plain = [key for key in told if key not in _LAST_RESORTS]
        best = max(plain, key=told.__getitem__) if plain else min(told, key=_LAST_RESORTS.index)
        chosen.append(best)
        pairs = [(a, b) for a, b in pairs if a.get(best) == b.get(best)]
    return chosen
