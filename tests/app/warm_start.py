"""What a fork server imports once, so that each real process starts in a moment."""

import gc
import os
import sys

import pytorch_lightning  # noqa: F401
from joblib.externals.loky import reusable_executor

from gntk_bench.app import cli, sweep
from gntk_bench.app.job import attempt  # noqa: F401
from gntk_bench.app.tracking import client
from gntk_bench.kernels.backends import numba_backend  # noqa: F401
from gntk_bench.kernels.engine import tile_log
from gntk_bench.methods import network_learner  # noqa: F401

client.import_mlflow()
__import__("mlflow.store.tracking.sqlalchemy_store")
gc.freeze()  # so that a fork copies none of it


def run(folder, arguments, environment, outputs):
    tile_log.SECONDS_BETWEEN_WRITES = 0.1  # so that a short kernel can be killed half-way
    sweep.Command._attach_report = lambda *_: None  # the `sweep` fixture has one
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    for descriptor, path in enumerate(outputs, start=1):
        os.dup2(os.open(path, os.O_WRONLY), descriptor)
    sys.argv = ["gntk-bench", *arguments]
    try:
        cli.main()
    finally:  # a fork does not run the exit handler that stops joblib's idle workers
        if reusable_executor._executor:
            reusable_executor._executor.shutdown(kill_workers=True)
