"""What a fork server does once, so that each real process starts in a moment."""

import gc
import os
import sys

import hydra
from joblib.externals.loky import reusable_executor
from sqlalchemy.orm import configure_mappers

from gntk_bench import compare
from gntk_bench.app import cli, schema, sweep
from gntk_bench.app.dashboard import curves, refresh  # noqa: F401
from gntk_bench.app.job import attempt  # noqa: F401
from gntk_bench.app.tracking import client
from gntk_bench.config_folder import CONFIG_FOLDER
from gntk_bench.kernels.engine import tile_log
from tests.app import quick_hydra

client.import_mlflow()
__import__("mlflow.store.tracking.sqlalchemy_store")
configure_mappers()
schema.register()
with quick_hydra.remembering(), hydra.initialize_config_dir(str(CONFIG_FOLDER), version_base="1.3"):
    hydra.compose("config")
# This loads the compiled loops.
TINY = {"dataset.graphs": 18, "recipe.epochs": 1, "recipe.steps_per_epoch": 1, "threads": 1}
compare("motifs", folds=2, settings=TINY | {"protocol.grid_size": 1, "cache.enabled": False})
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
        with quick_hydra.remembering():
            cli.main()
    finally:  # a fork does not run the exit handler that stops joblib's idle workers
        if reusable_executor._executor:
            reusable_executor._executor.shutdown(kill_workers=True)
