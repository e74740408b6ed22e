"""Which results were scored on the same folds, and which are one model under several seeds."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import TypeVar

from gntk_bench.reporting import settings
from gntk_bench.results import Finished, Result

Item = TypeVar("Item")
Key = TypeVar("Key", bound=Hashable)
AnyResult = TypeVar("AnyResult", bound=Finished)

#: One model's results, under each of its seeds.
Seeds = list[Result]
#: A hash of the graphs with their labels, and one of the folds. A seed may draw both.
Draw = tuple[str, str]


def group(items: Iterable[Item], key: Callable[[Item], Key]) -> dict[Key, list[Item]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return dict(groups)


def distinct_jobs(results: Sequence[AnyResult]) -> list[AnyResult]:
    """Of results that are the same job, the first."""
    return [same[0] for same in group(results, lambda result: result.job).values()]


def draw_of(result: Result) -> Draw:
    return result.data.fingerprint, result.data.splits_fingerprint


def seed_of(result: Result) -> int:
    return result.config["seed"]


def comparable(results: Sequence[Result]) -> list[list[Seeds]]:
    """Sets of models that have the same graphs, labels, folds, task and protocol.

    Seeds that draw other folds are pooled only if the same models ran under each of them.
    """
    found: list[list[Seeds]] = []
    for alike in group(distinct_jobs(results), _scheme).values():
        # Where one seed gave two draws, a file was edited between the runs.
        edited = len({(seed_of(r), draw_of(r)) for r in alike}) > len(set(map(seed_of, alike)))
        for part in group(alike, draw_of).values() if edited else [alike]:
            found += _by_shared_draws(list(_models(part)))
    return found


def _scheme(result: Result) -> str:
    subsampled = result.data.subsample is not None
    graphs = settings.source_settings(result) if subsampled else result.data.fingerprint
    names = result.params["dataset"], result.params["protocol"]
    return str((names, graphs, settings.task_settings(result), settings.protocol_settings(result)))


def _models(results: list[Result]) -> Iterator[Seeds]:
    """Where one seed and the same settings gave other predictions, the code has changed."""

    def model(result: Result) -> str:
        read = sorted(settings.model_settings(result).items())
        return str((result.entry, result.params["method"], read))

    for alike in group(results, model).values():
        versions: list[Seeds] = []
        for result in alike:
            home = next((v for v in versions if not any(_conflict(result, r) for r in v)), None)
            if home is None:
                versions.append([result])
            else:
                home.append(result)
        yield from versions


def _conflict(first: Result, second: Result) -> bool:
    return seed_of(first) == seed_of(second) and any(
        (a.predictions, a.metrics[first.metric]) != (b.predictions, b.metrics[first.metric])
        for a, b in zip(first.folds, second.folds, strict=True)
    )


def _by_shared_draws(models: list[Seeds]) -> Iterator[list[Seeds]]:
    def present(draw: Draw) -> tuple[int, ...]:
        return tuple(k for k, seeds in enumerate(models) if draw in map(draw_of, seeds))

    draws = dict.fromkeys(draw_of(result) for seeds in models for result in seeds)
    for members, shared in group(draws, present).items():
        yield [[result for result in models[k] if draw_of(result) in shared] for k in members]
