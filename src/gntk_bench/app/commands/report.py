"""`gntk-bench report`: tables and figures from the finished runs."""

import argparse
from pathlib import Path

from gntk_bench.app.tracking.client import existing
from gntk_bench.app.tracking.store import Store
from gntk_bench.app.workspace import Workspace
from gntk_bench.errors import InputError


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(
        "gntk-bench report",
        description="Write one HTML page, with its tables and figures also as separate files.",
    )
    parser.add_argument("--out", type=Path, default="report", help="default: %(default)s")
    parser.add_argument("--uri", help="default: $MLFLOW_TRACKING_URI, or ./mlflow.db")
    parser.add_argument("--experiment", default="gntk-bench", help="default: %(default)s")
    parser.add_argument(
        "--filter", default="", help="an MLflow search, such as \"params.dataset = 'mutag'\""
    )
    options = parser.parse_args(arguments)

    with existing(options.uri) as address:
        store = Store.at(address, options.experiment, create=False)
        try:
            matching = store.runs(options.filter)
        except Exception as error:  # MLflow's, for a search that it cannot parse
            raise InputError(f"--filter: {error}") from None
        jobs = {run.info.run_id for run in matching if "method" in run.data.params}
        results = store.results(among=jobs)
    if not results:
        raise InputError(f"the experiment {options.experiment} has no finished job that matches")
    remarks = []
    if missing := len(jobs) - len(results):
        remarks.append(f"Runs left out, as failed, stopped, running or unreadable: {missing}.")
    if waiting := len(Workspace(Path.cwd()).results("unlogged")):
        remarks.append(f"Results not yet in MLflow: {waiting}. `gntk-bench sync` logs them.")

    from gntk_bench.reporting.report import write_report

    try:
        page = write_report(results, options.out, remarks)
    except OSError as error:
        raise InputError(f"cannot write the report, so choose another --out: {error}") from None
    print("\n".join([*remarks, f"Report: {page}"]))
