"""Results as text for a terminal."""

from collections.abc import Sequence
from typing import Any

from tabulate import tabulate

from gntk_bench.reporting.contest import FOR_UNBALANCED, Contest, contests
from gntk_bench.reporting.grouping import distinct_jobs, group
from gntk_bench.reporting.names import dataset_name, model_name, tell_apart
from gntk_bench.reporting.run import WARNED, Run, seconds_text
from gntk_bench.reporting.settings import flatten, in_words, metric_name
from gntk_bench.reporting.targets import target_tables
from gntk_bench.reporting.verdict import verdicts
from gntk_bench.results import Finished, Header, NoResult, Result, StudyResult

_MOST_SIDE_BY_SIDE = 3  # methods; more would not fit a terminal's width
_NAMED_ELSEWHERE = ("shard.", "entry=", "seed=", "dataset.", "protocol.folds=")


def describe_job(record: Header) -> str:
    """The job as it would be typed."""
    groups = [f"{group}={option}" for group, option in record.params.items()]
    return " ".join(groups + record.overrides)


def describe(result: Finished) -> str:
    if isinstance(result, StudyResult):
        return f"{result.study} study done in {result.seconds['total']:.1f} s"
    assert isinstance(result, Result)
    run = contests([result])[0].leader
    caveat = " (selected on the test folds)" if result.selected_on_test else ""
    score = f"{result.metric} {run.score_text}{caveat} in {_seconds_text(run)} s"
    return "; ".join([score, *run.warnings])


def closing_tables(results: Sequence[Finished], others: Sequence[NoResult]) -> str:
    """The results, each job that has none with the reason, and last the verdicts."""
    scored = [result for result in results if isinstance(result, Result)]
    studies = [result for result in results if isinstance(result, StudyResult)]
    parts = [_scores(scored), "\n".join(footnotes(scored))] if scored else []
    for alike in group(studies, lambda result: result.study).values():
        notes = dict.fromkeys(f"Note: {note}." for result in alike for note in result.notes)
        parts += [tabulate(study_rows(alike), "keys", floatfmt=".4g"), "\n".join(notes)]
    if others:
        rows = [(job.status, describe_job(job), job.reason) for job in others]
        parts.append(tabulate(rows, ("status", "job", "reason"), disable_numparse=True))
    parts += [f"Verdict on {name}: {text}" for name, text in verdicts(scored).items()]
    return "\n\n".join(filter(None, parts))


def study_rows(results: Sequence[StudyResult]) -> list[dict[str, Any]]:
    """The rows of runs of one study, each with what it was found for. Repeated work shows once."""
    distinct = distinct_jobs(results)
    return [
        {"dataset": dataset_name(result), "model": study_subject(result, distinct), **row}
        for result in distinct
        for row in result.rows
    ]


def study_subject(result: StudyResult, others: Sequence[StudyResult]) -> str:
    """The model, with any settings that tell this run from others of that model on its data."""

    def kind(run: StudyResult) -> tuple[str, ...]:
        return run.study, dataset_name(run), model_name(run)

    alike = [result, *(other for other in others if kind(other) == kind(result))]
    return model_name(result, tell_apart([in_words(flatten(r.config)) for r in alike])[0])


def _scores(results: Sequence[Result]) -> str:
    found = contests(results)
    is_wide = len(set(map(_column, results))) > _MOST_SIDE_BY_SIDE
    if is_wide or any(contest.is_unbalanced for contest in found):
        main = _ranked(found)
    else:
        main = _side_by_side(results, found)
    each = (f"{t.title}\n{_grid(t.header, t.rows, labels=1)}" for t in target_tables(found))
    return "\n\n".join([main, *each])


def _side_by_side(results: Sequence[Result], found: list[Contest]) -> str:
    """A row for each setting, with each method's score and seconds beside the others'."""
    runs = {job: run for contest in found for run in contest.runs for job in run.jobs}
    methods = list(dict.fromkeys(map(_column, results)))
    metrics = {result.metric for result in results}
    shared = set.intersection(*(set(result.overrides) for result in results))
    rows: dict[tuple[str, ...], dict[str, Run]] = {}
    for result in results:
        run = runs[result.job]
        varied = [
            o for o in result.overrides if not (o in shared or o.startswith(_NAMED_ELSEWHERE))
        ]
        varied += [result.metric] if len(metrics) > 1 else []
        arch = "-" if result.entry else result.params["arch"]
        key = run.name.data, arch, result.params["protocol"], " ".join(varied)
        rows.setdefault(key, {})[_column(result)] = run

    score = next(iter(metrics)) if len(metrics) == 1 else "score"
    headers = ["dataset", "arch", "protocol", "settings"]
    headers += [f"{method} {column}" for method in methods for column in (score, "seconds")]
    table = [[*key, *(c for m in methods for c in _cells(row.get(m)))] for key, row in rows.items()]
    return _grid(headers, table, labels=4)


def _ranked(found: list[Contest]) -> str:
    """A row for each model, the best on each data set first."""
    metrics = {contest.leader.result.metric for contest in found}
    extras = [metric for metric in FOR_UNBALANCED if metrics != {metric}]
    rows = []
    for contest in found:
        for run in contest.runs:
            score, seconds = _cells(run)
            more = [run.mean_text(metric) * contest.is_unbalanced for metric in extras]
            metric = metric_name(run.result.metric) if len(metrics) > 1 else ""
            rows.append([contest.name.title, run.model, metric, score, *more, seconds])
    score = metric_name(next(iter(metrics))) if len(metrics) == 1 else "score"
    headers = ["dataset", "model", "metric", score, *map(metric_name, extras), "seconds"]
    return _grid(headers, rows, labels=3)


def _grid(headers: list[str], rows: list[list[str]], labels: int) -> str:
    """The first `labels` columns are text. A column with nothing in it is left out."""
    kept = [k for k in range(len(headers)) if any(row[k] for row in rows)]
    return tabulate(
        [[row[k] for k in kept] for row in rows],
        [headers[k] for k in kept],
        disable_numparse=True,
        colalign=["left" if k < labels else "right" for k in kept],
    )


def _column(result: Result) -> str:
    return result.entry or result.params["method"]


def _cells(run: Run | None) -> tuple[str, str]:
    if run is None:
        return "-", "-"
    return run.score_text + "*" * run.result.selected_on_test, _seconds_text(run)


def _seconds_text(run: Run) -> str:
    earlier = run.stages["cached"]
    cached = f" (+{earlier:.1f} cached)" if run.cached else ""
    return seconds_text(max(run.seconds - earlier, 0.0)) + cached


def spread_note(runs: Sequence[Run]) -> str:
    """What follows a score's ±."""
    split = {len(run.result.folds) == 1 for run in runs}
    over = "resamples of the test examples" if split == {True} else "the folds"
    note = f"Mean ± standard deviation over {over}"
    if len(split) > 1:
        note += ", or for one split over resamples of its test examples"
    if counts := sorted({len(run.results) for run in runs} - {1}):
        note += f". A model's seeds are pooled (up to {counts[-1]})"
    return f"{note}."


def warning_lines(runs: Sequence[Run]) -> list[str]:
    """What a score's mark means, for each run that has it."""
    lines = (f"{WARNED} {r.model} on {r.name.title}: {w}." for r in runs for w in r.warnings)
    return list(dict.fromkeys(lines))


def footnotes(results: Sequence[Result]) -> list[str]:
    runs = [run for contest in contests(results) for run in contest.runs]
    counted = [result for run in runs for result in run.results]
    places = " and on ".join(dict.fromkeys(place for run in runs for place in run.machines))
    notes = [spread_note(runs), f"Seconds leave out loading and compiling. Timed on {places}."]
    if any(result.selected_on_test for result in results):
        notes.append("* Selected on the test folds, and so optimistic; protocol=nested is not.")
    notes += warning_lines(runs)
    if any(run.cached for run in runs):
        notes.append("(+N cached): the kernel came from the cache, and first took N seconds.")
    if reused := sum(result.reused for result in counted):
        notes.append(
            f"{reused} of {len(counted)} jobs were already finished; force=true redoes them."
        )
    if stopped := sum(result.fits_at_iteration_limit for result in counted):
        notes.append(f"{stopped:,} SVM fits stopped at classifier.max_iter.")
    return notes + list(dict.fromkeys(f"Note: {n}." for result in results for n in result.notes))
