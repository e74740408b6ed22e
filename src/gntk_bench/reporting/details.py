"""The report's tables of budgets, times, data and studies."""

from collections.abc import Iterator, Sequence
from typing import Any

from gntk_bench.reporting.runs import Run, group
from gntk_bench.reporting.summary import describe_job, study_rows
from gntk_bench.reporting.table import Table
from gntk_bench.results import Result, StudyResult

_WHICH = ["data", "protocol", "model"]


def stages_of(run: Run) -> dict[str, float]:
    timed = {stage: seconds for stage, seconds in run.result.seconds.items() if stage != "total"}
    return timed | {"cached": run.result.cache.original_seconds}


def budget_table(runs: Sequence[Run]) -> Table:
    def steps(result: Result) -> str:
        if "recipe" not in result.reads:
            return ""
        config = result.config
        epochs, each = config["trainer"]["max_epochs"], config["recipe"]["steps_per_epoch"]
        return f"{epochs * each:,}" if epochs and each else f"up to {result.steps:,}"

    rows = [
        [*_which(run), f"{run.result.candidates:,}", steps(run.result), _remarks(run.result)]
        for run in runs
    ]
    caption = (
        "A candidate is one setting that selection could have chosen: for a kernel an "
        "architecture, a scaling and a C or penalty; for a network an architecture, "
        "a recipe and an epoch."
    )
    header = [*_WHICH, "candidates", "steps a training", "remarks"]
    return Table("budgets", "What each method was allowed", caption, header, rows)


def time_table(runs: Sequence[Run]) -> Table:
    rows = [
        [
            *_which(run),
            *(f"{seconds:.1f}" for seconds in (*stages_of(run).values(), run.seconds)),
            " and ".join(run.machines),
        ]
        for run in runs
    ]
    caption = (
        "Wall-clock seconds. Cached is what a kernel read from the cache first cost, perhaps with "
        "more blocks than this run needed; the total includes it."
    )
    header = [*_WHICH, *stages_of(runs[0]), "total", "hardware"]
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
            *(_cell(run.result.data.graphs), f"{len(run.result.folds)} {data.splits}"),
            f"{data.fingerprint[:6]}/{data.splits_fingerprint[:6]}",
            *(describe_job(run.result), run.result.run_id or "not logged"),
        ]
        for run in runs
        for data in [run.result.data]
    ]
    caption = (
        "Names with different numbers after # differ in their graphs, labels, folds, task or "
        "protocol settings, and are never paired."
    )
    header = [*_WHICH, "graphs", "folds", "hash of data/folds", "overrides", "MLflow run"]
    return Table("runs", "The runs", caption, header, rows)


def study_tables(results: Sequence[StudyResult]) -> Iterator[Table]:
    for number, (study, alike) in enumerate(group(results, lambda r: r.study).items(), 1):
        found = study_rows(alike)
        header = list(dict.fromkeys(key for row in found for key in row))
        notes = dict.fromkeys(f"{note}." for result in alike for note in result.notes)
        rows = [[_cell(row.get(key, "")) for key in header] for row in found]
        yield Table(f"study-{number}", f"The {study} study", " ".join(notes), header, rows)


def _which(run: Run) -> list[str]:
    return [run.data, run.protocol, run.model]


def _remarks(result: Result) -> str:
    stopped = result.fits_at_iteration_limit
    limit = [f"{stopped:,} fits stopped at the iteration limit"] if stopped else []
    return "; ".join([*limit, *["resumed"] * result.resumed, *result.notes])


def _cell(value: Any) -> str:
    return f"{value:.4g}" if isinstance(value, float) else str(value)
