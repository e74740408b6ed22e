"""Results as text for a terminal."""

from collections.abc import Mapping, Sequence
from pathlib import PurePath
from typing import Any, TypeVar

from tabulate import tabulate

from gntk_bench.results import Finished, Header, NoResult, Result, StudyResult

UNCONVERGED = "!"  # ASCII, which every terminal and LaTeX engine has

AnyResult = TypeVar("AnyResult", bound=Finished)


def flatten(tree: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in tree.items():
        name = f"{prefix}{key}"
        flat |= flatten(value, f"{name}.") if isinstance(value, Mapping) else {name: value}
    return flat


def score_text(result: Result) -> str:
    """The selection metric's mean and deviation over the folds, and any warning's mark."""
    mean, std, mark = result.score, result.score_std, UNCONVERGED * bool(result.warning)
    if result.data.classes is None:
        return f"{mean:#.3g} ± {std:#.2g}{mark}"
    return f"{100 * mean:.1f} ± {100 * std:.1f}{mark}"


def describe_job(record: Header) -> str:
    """The job as it would be typed."""
    groups = [f"{group}={option}" for group, option in record.params.items()]
    return " ".join(groups + record.overrides)


def describe(result: Finished) -> str:
    if isinstance(result, StudyResult):
        return f"{result.study} study done in {_seconds_text(result)} s"
    assert isinstance(result, Result)
    caveat = " (selected on the test folds)" if result.selected_on_test else ""
    warning = f"; {result.warning}" if result.warning else ""
    return f"{result.metric} {score_text(result)}{caveat} in {_seconds_text(result)} s{warning}"


def closing_tables(results: Sequence[Finished], others: Sequence[NoResult]) -> str:
    """The results, and then each job that has none, with the reason."""
    scored = [result for result in results if isinstance(result, Result)]
    studies = [result for result in results if isinstance(result, StudyResult)]
    tables = [side_by_side(scored)] if scored else []
    for name in dict.fromkeys(result.study for result in studies):
        alike = [result for result in studies if result.study == name]
        notes = dict.fromkeys(f"Note: {note}." for result in alike for note in result.notes)
        tables += [tabulate(study_rows(alike), "keys", floatfmt=".4g"), "\n".join(notes)]
    if others:
        rows = [(job.status, describe_job(job), job.reason) for job in others]
        tables.append(tabulate(rows, ("status", "job", "reason"), disable_numparse=True))
    return "\n\n".join(tables)


def distinct_jobs(results: Sequence[AnyResult]) -> list[AnyResult]:
    """Of results that are the same job, the first."""
    return list({result.job: result for result in reversed(results)}.values())[::-1]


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

    own = flatten(result.config)
    rivals = [flatten(other.config) for other in others if kind(other) == kind(result)]
    varied = [key for key in own if any(rival.get(key) != own[key] for rival in rivals)]
    return " ".join([model_name(result), *(f"{key}={own[key]}" for key in varied)])


def dataset_name(result: Finished) -> str:
    name, source = result.params["dataset"], result.config["dataset"]
    if name in ("file", "tu", "pyg"):
        name = PurePath(str(source.get("path") or source.get("name") or source["_target_"])).name
    return f"{name} ({result.data.graphs} graphs)" if result.config["subsample"] else name


def model_name(result: Finished) -> str:
    """The entry; or the method, with the architecture if it reads one."""
    params = result.params
    plain = f"{params['method']} {params['arch']}" if "search" in result.reads else None
    return result.entry or plain or params["method"]


def side_by_side(results: Sequence[Result]) -> str:
    """A row for each setting, with each method's score and seconds beside the others'."""
    methods = list(dict.fromkeys(map(_column, results)))
    metrics = {result.metric for result in results}
    shared = set.intersection(*(set(result.overrides) for result in results))
    rows: dict[tuple[str, ...], dict[str, Result]] = {}
    for result in results:
        params = result.params
        varied = [override for override in result.overrides if override not in shared]
        varied = [override for override in varied if not override.startswith(("shard.", "entry="))]
        varied += [result.metric] if len(metrics) > 1 else []
        arch = "-" if result.entry else params["arch"]
        key = params["dataset"], arch, params["protocol"], " ".join(varied)
        rows.setdefault(key, {})[_column(result)] = result

    score = next(iter(metrics)) if len(metrics) == 1 else "score"
    headers = ["dataset", "arch", "protocol", "settings"]
    headers += [f"{method} {column}" for method in methods for column in (score, "seconds")]
    table = [[*key, *(c for m in methods for c in _cells(row.get(m)))] for key, row in rows.items()]
    if not any(key[3] for key in rows):
        for line in (headers, *table):
            del line[3]
    align = ["left"] * (len(headers) - 2 * len(methods)) + ["right"] * 2 * len(methods)
    text = tabulate(table, headers, disable_numparse=True, colalign=align)
    return "\n".join([text, "", *footnotes(results)])


def _column(result: Result) -> str:
    return result.entry or result.params["method"]


def _cells(result: Result | None) -> tuple[str, str]:
    if result is None:
        return "-", "-"
    return score_text(result) + "*" * result.selected_on_test, _seconds_text(result)


def _seconds_text(result: Finished) -> str:
    cached = f" (+{result.cache.original_seconds:.1f} cached)"
    return f"{result.seconds['total']:.1f}{cached if result.cache.used else ''}"


def machines(result: Result) -> list[str]:
    """All that the result's seconds were measured on, its cached ones included."""
    here = result.provenance
    found = [here, *here.get("other_machines", ()), *result.cache.entries]
    return list(dict.fromkeys("{hardware} (threads: {threads})".format(**m) for m in found))


def warning_lines(results: Sequence[Result]) -> list[str]:
    """What `score_text`'s mark means, for each network that has it."""
    warned = (result for result in results if result.warning)
    lines = (f"{UNCONVERGED} {model_name(r)} on {dataset_name(r)}: {r.warning}." for r in warned)
    return list(dict.fromkeys(lines))


def footnotes(results: Sequence[Result]) -> list[str]:
    places = dict.fromkeys(place for result in results for place in machines(result))
    notes = [f"Mean ± standard deviation over folds. Timed on {' and on '.join(places)}."]
    if any(result.selected_on_test for result in results):
        notes.append("* Selected on the test folds, and so optimistic; protocol=nested is not.")
    notes += warning_lines(results)
    if any(result.cache.used for result in results):
        notes.append("(+N cached): the kernel came from the cache, and first took N seconds.")
    if reused := sum(result.reused for result in results):
        notes.append(
            f"{reused} of {len(results)} jobs were already finished; force=true redoes them."
        )
    if stopped := sum(result.fits_at_iteration_limit for result in results):
        notes.append(f"{stopped:,} SVM fits stopped at classifier.max_iter.")
    return notes + list(dict.fromkeys(f"Note: {n}." for result in results for n in result.notes))
