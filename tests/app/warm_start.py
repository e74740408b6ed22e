"""What a fork server imports once, so that each real process starts in a moment."""

import os
import sys

import pytorch_lightning  # noqa: F401

from gntk_bench.app import attempt, cli, tracking  # noqa: F401
from gntk_bench.kernels import tile_log
from gntk_bench.kernels.backends import numba_backend  # noqa: F401
from gntk_bench.reporting import report  # noqa: F401

tile_log.SECONDS_BETWEEN_WRITES = 0.1  # so that a short kernel can be killed half-way
tracking._import_mlflow()
__import__("mlflow.store.tracking.sqlalchemy_store")


def run(folder, arguments, environment, outputs):
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    for descriptor, path in enumerate(outputs, start=1):
        os.dup2(os.open(path, os.O_WRONLY), descriptor)
    sys.argv = ["gntk-bench", *arguments]
    cli.main()
