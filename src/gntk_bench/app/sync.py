"""`gntk-bench sync`: log the results that MLflow missed."""

import argparse
from pathlib import Path

from gntk_bench.app.ledger import Ledger
from gntk_bench.app.mirror import Mirror
from gntk_bench.reporting.summary import describe_job


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(
        "gntk-bench sync",
        description="Log the results, computed in this folder, that MLflow missed.",
    )
    parser.add_argument("--uri", help="default: $MLFLOW_TRACKING_URI, or ./mlflow.db")
    uri, ledger = parser.parse_args(arguments).uri, Ledger(Path.cwd())
    count = 0
    for waiting in ledger.results("unlogged"):
        with ledger.turn(waiting["job"].partition("-")[0]):  # its own job may be logging it now
            for result in ledger.results("unlogged", waiting["job"]):
                mirror = Mirror({"uri": uri, "experiment": result["experiment"]}, Path.cwd())
                mirror.store.close_abandoned()
                mirror.finish(result)
                print(f"logged {describe_job(result)}")
                count += 1
    print(f"{count} result{'s' * (count != 1)} logged; none is waiting.")
