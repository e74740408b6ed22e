"""Bringing the whole dashboard up to date with the results in the store."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from gntk_bench.app.dashboard.labels import label_failure, label_results
from gntk_bench.app.dashboard.report import coverage, log_report
from gntk_bench.app.dashboard.text import (
    DESCRIPTION,
    VIEW,
    described,
    escaped,
    report_address,
    table_address,
)
from gntk_bench.app.dashboard.view import shared_view
from gntk_bench.app.tracking.store import Store
from gntk_bench.reporting.names import names
from gntk_bench.reporting.verdict import verdicts
from gntk_bench.results import Finished, Result

if TYPE_CHECKING:
    from mlflow.entities import Run


def refresh(store: Store, *, with_report: bool = False) -> None:
    """Label the runs, and store the verdict and the view.

    Args:
        with_report: write a report of all the results, unless a run has one. That takes seconds.
    """
    runs = store.runs("")
    finished = store.with_results(runs)
    label_results(store, finished)
    for run in runs:
        is_job = "method" in run.data.params
        if is_job and run.info.status == "FAILED" and "warning" not in run.data.tags:
            label_failure(store, run, _cause_in(store.read_text(run.info.run_id, "job.log")))

    results = [result for _, result in finished]
    links = _report_link(store, runs, results, with_report)
    links.append(f"[Side by side]({table_address(store.experiment_id)})")
    client, experiment = store.client, store.client.get_experiment(store.experiment_id)
    tags = {
        DESCRIPTION: described(experiment.tags.get(DESCRIPTION, ""), _answer(links, results)),
        f"mlflow.sharedViewState.{VIEW}": shared_view(store.runs("")),
    }
    for key, value in tags.items():
        if experiment.tags.get(key) != value:
            client.set_experiment_tag(store.experiment_id, key, value)


def describe_sweep(
    store: Store, run_id: str, results: Sequence[Finished], failure: str | None
) -> None:
    tags, links = store.client.get_run(run_id).data.tags, []
    if "report" in tags:
        links.append(f"[Report]({report_address(store.experiment_id, run_id)})")
    links.append(f"[Side by side]({table_address(store.experiment_id)})")
    failures = [f"{escaped(failure[:800])}."] if failure else []
    text = described(tags.get(DESCRIPTION, ""), [*_answer(links, results), *failures])
    store.client.set_tag(run_id, DESCRIPTION, text)


def _answer(links: list[str], results: Sequence[Finished]) -> list[str]:
    """In the order of `results`. MLflow shows one line until it is asked for more."""
    scored = [result for result in results if isinstance(result, Result)]
    found, order = verdicts(scored), dict.fromkeys(name.title for name in names(scored))
    titles = [title for title in order | found if title in found]
    paragraphs = [f"**{escaped(title)}:** {escaped(found[title])}" for title in titles]
    return [" · ".join([*links, *paragraphs[:1]]), *paragraphs[1:]]


def _report_link(
    store: Store, runs: list["Run"], results: list[Finished], may_write: bool
) -> list[str]:
    """A report that lacks some of the results is not passed off as the whole."""
    reports, wanted = [run for run in runs if "report" in run.data.tags], coverage(results)
    whole = next((run.info.run_id for run in reports if run.data.tags["report"] == wanted), None)
    if results and may_write and not whole:
        whole = log_report(store, results)
    if whole:
        return [f"[Report]({report_address(store.experiment_id, whole)})"]
    if not reports:
        return []
    address = report_address(store.experiment_id, reports[0].info.run_id)
    return [f"[Report of some runs]({address})"]


def _cause_in(log: str | None) -> str:
    """The first release kept a failure's cause only as the last error in the job's log."""
    errors = re.findall(r"^(?:  .*\n)+(?:\w+\.)*(\w+\b.*)", log or "", re.MULTILINE)
    return errors[-1].removeprefix("InputError: ") if errors else "the cause was not recorded"
