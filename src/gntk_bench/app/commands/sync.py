"""`gntk-bench sync`: log the results that MLflow missed."""

import argparse
from pathlib import Path

from gntk_bench.app.dashboard.refresh import refresh
from gntk_bench.app.tracking.run import TrackedRun
from gntk_bench.app.workspace import Workspace
from gntk_bench.errors import InputError
from gntk_bench.reporting.summary import describe_job


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(
        "gntk-bench sync",
        description="Log the results, computed in this folder, that MLflow missed.",
    )
    parser.add_argument("--uri", help="default: $MLFLOW_TRACKING_URI, or ./mlflow.db")
    uri, workspace = parser.parse_args(arguments).uri, Workspace(Path.cwd())
    count, incomplete, stores = 0, [], {}
    for waiting in workspace.results("unlogged"):
        with workspace.turn(waiting.job.partition("-")[0]):  # its own job may be logging it now
            for result in workspace.results("unlogged", waiting.job):
                if result.lacks_its_model:
                    incomplete.append(f"{describe_job(result)} (no {result.model})")
                    continue
                tracked = TrackedRun({"uri": uri, "experiment": result.experiment}, Path.cwd())
                tracked.store.close_abandoned()
                tracked.finish(result)
                print(f"logged {describe_job(result)}")
                count, stores[result.experiment] = count + 1, tracked.store
    for store in stores.values():
        refresh(store)
    logged = f"{count} result{'s' * (count != 1)} logged"
    if incomplete:
        jobs = "; ".join(incomplete)
        raise InputError(f"{logged}, but these lack their models, so run them again: {jobs}")
    print(f"{logged}; none is waiting.")
