"""What a job's run shows: its name, its row of the table, and its description.

All of it comes from `result.json`, so it can be given to the runs of any release.
"""

import json
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from gntk_bench.app.dashboard.text import DESCRIPTION, described, escaped
from gntk_bench.app.tracking.store import Store
from gntk_bench.fingerprints import fingerprint
from gntk_bench.reporting.grouping import draw_of, seed_of
from gntk_bench.reporting.looks import look
from gntk_bench.reporting.names import Name, dataset_name, model_name, names
from gntk_bench.reporting.run import WARNED, Run, seconds_text
from gntk_bench.reporting.settings import arch_settings, metric_name, protocol_settings
from gntk_bench.results import NAMED_GROUPS, Finished, Result, StudyResult

if TYPE_CHECKING:
    from mlflow.entities import Run as StoredRun

CHOSEN_EPOCH = "folds_that_chose_this_epoch"
_CURVES = "curves.png"
_SIDE_BY_SIDE = ("gnn", "gntk", "twin")


@dataclass(frozen=True)
class _Place:
    """How a run stands among the others.

    Attributes:
        data: names its graphs and folds.
        title: names the run.
    """

    name: Name
    data: str
    title: str
    colour: str


def label_results(store: Store, runs: Sequence[tuple["StoredRun", Finished]]) -> None:
    """Names say what differs among these runs, which come newest first. Only changes are sent."""
    scored = [(stored, result) for stored, result in runs if isinstance(result, Result)]
    places = _places([result for _, result in scored])
    for (stored, result), place in zip(scored, places, strict=True):
        _label_result(store, stored, result, place)
    for stored, study in runs:
        if isinstance(study, StudyResult):
            title = f"{study.study} study of {model_name(study)} on {dataset_name(study)}"
            _log_dataset(store, stored, study)
            _write(store, stored, title, {}, {}, _notes(study))


def label_failure(store: Store, stored: "StoredRun", cause: str) -> None:
    paragraphs = [
        f"**Failed:** {escaped(cause[:800])}",
        "The traceback is in job.log, under Artifacts.",
    ]
    _write(store, stored, None, {"warning": f"failed: {cause[:200]}"}, {}, paragraphs)


def _places(results: list[Result]) -> list[_Place]:
    """The report pools seeds, but here each has a row, so its name must say which it is."""
    named = list(zip(names(results), results, strict=True))
    seeds, draws, models = defaultdict(set), defaultdict(set), defaultdict(set)
    for name, result in named:
        seeds[name.title].add(seed_of(result))
        draws[name.title].add(draw_of(result))
        models[result.params["method"]].add(name.model)
    places, titles = [], set()
    for name, result in named:
        seed, method = f", seed {seed_of(result)}", result.params["method"]
        data = name.title + seed * (len(draws[name.title]) > 1)
        title = f"{name.model} on {name.title}" + seed * (len(seeds[name.title]) > 1)
        rank = sorted(models[method]).index(name.model) / len(models[method])
        colour = _paler(str(look(method)["color"]), 0.8 * rank)
        places.append(_Place(name, data, title + ", an earlier run" * (title in titles), colour))
        titles.add(title)
    return places


def _paler(colour: str, share: float) -> str:
    """A chart's bars are told apart by colour alone, so each of a method's models has a shade."""
    return "#" + bytes(round(x + (255 - x) * share) for x in bytes.fromhex(colour[1:])).hex()


def _label_result(store: Store, stored: "StoredRun", result: Result, place: _Place) -> None:
    run, chart = Run(place.name, [result]), _comparison_key(result)
    score, seconds = float(run.number(run.score)), float(seconds_text(run.seconds))
    metrics = {"score": score, "seconds": seconds}
    metrics |= {f"chart.{chart}.{key}": value for key, value in metrics.items()}
    score_text = run.score_text.removesuffix(WARNED)
    if deviation := score_text.partition(" ± ")[2]:
        metrics["deviation"] = float(deviation)

    measure = metric_name(result.metric) + " (%)" * run.has_classes
    tags = {"data": place.data, "metric": measure, "chart": chart, "mlflow.runColor": place.colour}
    tags["order"] = _order(result, place.name)
    if warnings := [*run.warnings, *["selected on the test folds"] * result.selected_on_test]:
        tags["warning"] = "; ".join(warnings)
    summary = f"{measure}: {score_text}, in {seconds_text(run.seconds)} s"
    paragraphs = [f"**{escaped('; '.join([summary, *warnings]))}.**", *_notes(result)]
    if result.folds[0].curves:
        paragraphs += _curves(store, stored, result)
    _log_dataset(store, stored, result)
    _write(store, stored, place.title, tags, metrics, paragraphs)


def _comparison_key(result: Result) -> str:
    """The same for runs on the same folds. Unlike a name, it does not change as runs are added."""
    task = result.metric, result.config["task"]["class_weight"]
    protocol = result.params["protocol"], protocol_settings(result)
    return fingerprint(dataset_name(result), draw_of(result), task, protocol)[:6]


def _order(result: Result, name: Name) -> str:
    """Sorted by this, each network is just above its kernel, and the other methods follow."""
    method, arch = result.params["method"], arch_settings(result.config)
    place = f"1 {name.model}"
    if method in _SIDE_BY_SIDE:
        shape = f"{arch['blocks']:02} {fingerprint(arch, result.config['search'])[:4]}"
        place = f"0 {result.params['arch']} {shape} {_SIDE_BY_SIDE.index(method)}"
    data = f"{dataset_name(result).casefold()} {len(result.folds):03} {result.params['protocol']}"
    return f"{data} {_comparison_key(result)} {place}"


def _curves(store: Store, stored: "StoredRun", result: Result) -> list[str]:
    run_id = stored.info.run_id
    chosen = Counter(fold.choice["epoch"] for fold in result.folds if "epoch" in fold.choice)
    if not chosen:
        return []
    first, last = min(chosen), max(chosen)
    if CHOSEN_EPOCH not in stored.data.metrics:
        from gntk_bench.app.dashboard.curves import curves_figure

        store.client.log_figure(run_id, curves_figure(result), _CURVES)
        epochs = max(len(curve) for fold in result.folds for curve in fold.curves.values())
        store.log(run_id, {}, [(CHOSEN_EPOCH, chosen[k], k) for k in range(1, epochs + 1)])
    span = f"{first}" if first == last else f"from {first} to {last}"
    return [
        f"Each fold's learning curves, with a dot at the chosen epoch ({span}):",
        f"![learning curves](get-artifact?run_uuid={run_id}&path={_CURVES})",
    ]


def _notes(result: Finished) -> list[str]:
    return [f"Note: {escaped(note)}." for note in result.notes]


def _log_dataset(store: Store, stored: "StoredRun", result: Finished) -> None:
    from mlflow.entities import Dataset, DatasetInput

    if not (stored.inputs and stored.inputs.dataset_inputs):
        source = json.dumps({"uri": str(result.config["dataset"].get("path", ""))})
        profile = json.dumps({"num_rows": result.data.graphs})
        name, digest = dataset_name(result)[:500], result.data.fingerprint[:8]
        dataset = Dataset(name, digest, "local", source, profile=profile)
        store.client.log_inputs(stored.info.run_id, [DatasetInput(dataset)])


def _write(
    store: Store,
    stored: "StoredRun",
    title: str | None,
    tags: Mapping[str, str],
    metrics: Mapping[str, float],
    paragraphs: Sequence[str],
) -> None:
    """A name that the user gave the run stays."""
    old, params = stored.data.tags, stored.data.params
    tags = {**tags, DESCRIPTION: described(old.get(DESCRIPTION, ""), paragraphs)}
    released = " ".join(params.get(key, "") for key in NAMED_GROUPS)
    if title and stored.info.run_name == old.get("name", released):
        tags |= dict.fromkeys(("name", "mlflow.runName"), title[:250])
    new_tags = {key: value for key, value in tags.items() if old.get(key) != value}
    points = [(key, x, 0) for key, x in metrics.items() if stored.data.metrics.get(key) != x]
    if new_tags or points:
        store.log(stored.info.run_id, {}, points, new_tags)
