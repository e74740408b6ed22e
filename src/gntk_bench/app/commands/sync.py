"""`gntk-bench sync`: log the results that MLflow missed, or has lost."""

import argparse
from pathlib import Path

from gntk_bench.app.dashboard.refresh import describe_sweep, refresh
from gntk_bench.app.job.model_folder import find_model
from gntk_bench.app.tracking import database
from gntk_bench.app.tracking.address import Address
from gntk_bench.app.tracking.restore import Restorer, result_files
from gntk_bench.app.tracking.run import TrackedRun
from gntk_bench.app.workspace import Workspace
from gntk_bench.errors import InputError
from gntk_bench.reporting.summary import describe_job


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(
        "gntk-bench sync",
        description="Log the results, computed in this folder, that MLflow missed. A SQLite store "
        "that is lost or damaged is rebuilt from the result files.",
    )
    parser.add_argument("--uri", help="default: $MLFLOW_TRACKING_URI, or ./mlflow.db")
    parser.add_argument(
        "--all",
        action="store_true",
        help="give a server, too, every result here that it lacks, wherever it was first logged",
    )
    options, root = parser.parse_args(arguments), Path.cwd()
    address, workspace = Address.of(options.uri, root), Workspace(root)
    if address.database and database.is_damaged(address.database):
        print(f"The damaged store is kept as {database.set_aside(address.database)}.")

    restorer, count, incomplete = Restorer(address, root), 0, []
    if address.database or options.all:
        for result in restorer.restore(result_files(workspace, address)):
            print(f"restored {describe_job(result)}")
            count += 1
    stores = restorer.stores
    for (experiment, run_id), results in restorer.sweeps.items():
        describe_sweep(stores[experiment], run_id, results, None)
    for waiting in workspace.results("unlogged"):
        with workspace.turn(waiting.job.partition("-")[0]):  # its own job may be logging it now
            for result in workspace.results("unlogged", waiting.job):
                if result.model and not find_model(result, root):
                    incomplete.append(f"{describe_job(result)} (not in {result.model})")
                    continue
                tracked = TrackedRun({"uri": options.uri, "experiment": result.experiment}, root)
                tracked.store.close_abandoned()
                tracked.finish(result)
                print(f"logged {describe_job(result)}")
                count, stores[tracked.experiment] = count + 1, tracked.store
    for store in stores.values():
        refresh(store)
    logged = f"{count} result{'s' * (count != 1)} logged"
    if incomplete:
        jobs = "; ".join(incomplete)
        raise InputError(f"{logged}, but these lack their models, so run them again: {jobs}")
    print(f"{logged}; none is waiting.")
