"""The report's tables of budgets, times, data and studies."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from gntk_bench.reporting.grouping import group, seed_of
from gntk_bench.reporting.run import Run, seconds_text
from gntk_bench.reporting.settings import UNLIMITED, epochs, phrase, task_settings
from gntk_bench.reporting.summary import describe_job, study_rows
from gntk_bench.reporting.table import Table
from gntk_bench.results import Result, StudyResult

_WHICH = ["data", "protocol", "model"]


def budget_table(runs: Sequence[Run]) -> Table:
    rows = [
        [
            *_which(run),
            f"{max(result.candidates for result in run.results):,}",
            _allowed(run.result) if "recipe" in run.result.reads else "",
            f"{steps:,}" if (steps := max(r.steps or 0 for r in run.results)) else "",
            "; ".join(dict.fromkeys(text for r in run.results for text in _remarks(r))),
        ]
        for run in runs
    ]
    caption = (
        "A candidate is one setting that selection could have chosen: for a kernel an "
        "architecture, a scaling and a C or penalty; for a network an architecture, "
        "a recipe and an epoch."
    )
    header = [*_WHICH, "candidates", "training allowed", "most steps in a fold", "remarks"]
    return Table("budgets", "What each method was allowed", caption, header, rows)


def _allowed(result: Result) -> str:
    count, each = epochs(result), result.config["recipe"]["steps_per_epoch"]
    text = phrase("epochs", count) if count else UNLIMITED
    text += f" of {phrase('steps', each)}" if count and each else ""
    limits = (result.config["trainer"].get(key) for key in ("max_steps", "max_time"))
    cuts = (phrase("steps", x) if isinstance(x, int) else str(x) for x in limits if x and x != -1)
    return ", at most ".join([text, *cuts])


def blend_table(runs: Sequence[Run]) -> Table:
    rows = []
    for run in runs:
        choices = (fold.choice for fold in run.folds)
        fits = [one for c in choices for one in (c.get("by_target") or {"": c}).values()]
        folds = [fit.get("weights") or {} for fit in fits]
        members = dict.fromkeys(member for weights in folds for member in weights)
        means = {m: float(np.mean([weights.get(m, 0.0) for weights in folds])) for m in members}
        for member in sorted(means, key=lambda m: -means[m]):
            if used := sum(weights.get(member, 0.0) > 0 for weights in folds):
                rows.append([*_which(run), member, f"{means[member]:.3f}", f"{used}/{len(folds)}"])
    caption = "Members that no fold gave any weight are left out."
    header = [*_WHICH, "member", "mean weight", "fits that use it"]
    return Table("blends", "What each blend is made of", caption, header, rows)


def time_table(runs: Sequence[Run]) -> Table:
    rows = [
        [
            *_which(run),
            *map(seconds_text, (*run.stages.values(), sum(run.stages.values()), run.seconds)),
            " and ".join(run.machines),
        ]
        for run in runs
    ]
    caption = (
        "Wall-clock seconds for one seed. Cached is what a kernel read from the cache first cost, "
        "perhaps with more blocks than this run needed. The method's own time, which the verdict "
        "and the figures go by, is the total less loading and compiling."
    )
    header = [*_WHICH, *runs[0].stages, "total", "method's own", "hardware"]
    return Table("times", "Time by stage", caption, header, rows)


def bound_table(runs: Sequence[Run]) -> Table:
    keys = ["term", "rank", "unexplained"]
    rows = [
        [*_which(run), *(_cell(bound[key]) for key in keys)]
        for run in runs
        if (bound := run.result.bound)
    ]
    caption = (
        "sqrt(y' K+ y tr K) / n, on all the graphs, for the kernel that most folds chose; classes "
        "are ±1. Unexplained is the share of y outside the range of a singular K. The theorem "
        "assumes that there is none, and says nothing useful where the term is above 1."
    )
    return Table("bounds", "Theorem 4.1's data-dependent term", caption, [*_WHICH, *keys], rows)


def run_table(runs: Sequence[Run]) -> Table:
    rows = [
        [
            *_which(run),
            *(str(seed_of(result)), run.number(run.unit * result.score), str(data.graphs)),
            f"{task_settings(result)['folds']}, {data.splits}",
            f"{data.fingerprint[:6]}/{data.splits_fingerprint[:6]}",
            *(describe_job(result), result.run_id or "not logged"),
        ]
        for run in runs
        for result in run.results
        for data in [result.data]
    ]
    caption = "A row for each job. Only jobs with the same hashes are ever paired."
    header = [*_WHICH, "seed", "score", "graphs", "folds", "hash of data/folds"]
    return Table("runs", "The runs", caption, [*header, "overrides", "MLflow run"], rows)


def study_tables(results: Sequence[StudyResult]) -> Iterator[Table]:
    for number, (study, alike) in enumerate(group(results, lambda r: r.study).items(), 1):
        found = study_rows(alike)
        header = list(dict.fromkeys(key for row in found for key in row))
        notes = dict.fromkeys(f"{note}." for result in alike for note in result.notes)
        rows = [[_cell(row.get(key, "")) for key in header] for row in found]
        yield Table(f"study-{number}", f"The {study} study", " ".join(notes), header, rows)


def _which(run: Run) -> list[str]:
    return [run.name.data, run.name.protocol, run.model]


def _remarks(result: Result) -> list[str]:
    stopped = result.fits_at_iteration_limit
    limit = [f"{stopped:,} fits stopped at the iteration limit"] if stopped else []
    dropped = sum(bool(family.get("dropped")) for family in result.families)
    raced = [f"{dropped:,} of {len(result.families):,} settings dropped early"] if dropped else []
    return [*limit, *raced, *["resumed"] * result.resumed, *result.notes]


def _cell(value: Any) -> str:
    if value is None:
        return ""
    return f"{value:.4g}" if isinstance(value, float) else str(value)
