import io
import json
import logging
import multiprocessing
import os
import shutil
import subprocess
import sys
import time
from contextlib import ExitStack, chdir, redirect_stderr, redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

import pytest
import torch

from gntk_bench.app import cli
from gntk_bench.app.commands import ui
from gntk_bench.app.tracking.client import import_mlflow
from gntk_bench.app.tracking.store import Store
from tests.app import quick_hydra

SMALL = [
    *("dataset.graphs=45", "protocol.folds=3", "recipe.epochs=2", "recipe.steps_per_epoch=3"),
    "classifier.largest=10",  # beyond it, the SVM runs to its iteration limit on these graphs
    "protocol.grid_size=3",
]


SLOW = {
    "reports": ["gntk_bench.app.sweep.Command._attach_report"],
    "dashboard": [
        "gntk_bench.app.sweep.Command._describe",
        "gntk_bench.app.dashboard.labels._curves",
    ],
}


@dataclass(frozen=True)
class Done:
    status: int
    out: str
    err: str
    folder: Path

    @property
    def results(self):
        return [json.loads(path.read_text()) for path in sorted(self.folder.rglob("result.json"))
                if "artifacts" not in path.parts]  # fmt: skip

    @property
    def runs(self):
        store = Store.open(None, "gntk-bench", self.folder)
        return store.client.search_runs([store.experiment_id], order_by=["start_time ASC"])

    def assert_one_line_error(self, *words):
        assert self.status != 0
        assert "Traceback" not in self.out + self.err
        (line,) = [line for line in self.err.splitlines() if line.startswith("error: ")]
        assert self.err.endswith(line + "\n")
        assert all(word in line for word in words), line


def forget_artifact_addresses():
    """As a new process would: MLflow keeps each run's, and tests move runs about."""
    import_mlflow().tracking._tracking_service.utils._artifact_repos_cache.clear()


def environment_in(folder):
    hidden = ("GNTK_BENCH_DATA", "MLFLOW_TRACKING_URI", "TRITON_INTERPRET")
    environment = {key: value for key, value in os.environ.items() if key not in hidden}
    return environment | {"XDG_CACHE_HOME": str(folder / "cache"), "OMP_NUM_THREADS": "1"}


def as_typed(folder, *arguments):
    """The installed command, from a cold start."""
    command = [Path(sys.executable).with_name("gntk-bench"), *arguments]
    done = subprocess.run(
        command, cwd=folder, env=environment_in(folder), capture_output=True, text=True
    )
    return Done(done.returncode, done.stdout, done.stderr, folder)


class Running:
    """The command in a process of its own, forked from one that has done its imports."""

    def __init__(self, folder, *arguments):
        from tests.app import warm_start

        context = multiprocessing.get_context("forkserver")
        context.set_forkserver_preload([warm_start.__name__])
        self.folder, self._outputs = (
            folder,
            [folder / f"{id(self)}.{end}" for end in ("out", "err")],
        )
        for path in self._outputs:
            path.write_text("")  # an earlier command may have had this id
        settings = folder, arguments, environment_in(folder), self._outputs
        self.process = context.Process(target=warm_start.run, args=settings)
        with chdir(Path(__file__).parents[2]), mock.patch.dict(os.environ, OMP_NUM_THREADS="1"):
            self.process.start()  # the server finds `tests` in its first folder

    def wait(self):
        self.process.join(timeout=600)
        return Done(self.process.exitcode, *map(Path.read_text, self._outputs), self.folder)

    @property
    def out(self):
        return self._outputs[0].read_text()

    def stop(self, number):
        os.kill(self.process.pid, number)
        return self.wait()


def wait_until(condition, running):
    deadline = time.monotonic() + 300
    while not condition():
        assert running.process.is_alive(), running.wait().err
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.fixture(scope="session")
def server(tmp_path_factory, empty_store):
    """The address of an MLflow server of the tests' own, on loopback."""
    folder, port = tmp_path_factory.mktemp("server"), ui.free_port()
    with (folder / "server.log").open("a") as output:
        uri = f"sqlite:///{shutil.copy(empty_store, folder)}"
        running = ui.start_server(uri, port, output, "--artifacts-destination", str(folder))
    try:
        assert ui.comes_up(running, port)
        yield f"http://127.0.0.1:{port}"
    finally:
        ui.stop(running)


def outcome(result):
    """What must not depend on how a job was cut up."""
    return {key: result[key] for key in ("metrics", "folds", "candidates", "data")}


@pytest.fixture
def launch(tmp_path, empty_store):
    def start(*arguments, with_store=True):
        if with_store and not (tmp_path / "mlflow.db").exists():
            shutil.copy(empty_store, tmp_path)
        started.append(Running(tmp_path, *arguments))
        return started[-1]

    started = []
    yield start
    for running in started:
        running.process.kill()


@pytest.fixture
def process(launch):
    return lambda *arguments: launch(*arguments).wait()


@pytest.fixture(scope="session")
def sweep(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sweep")
    return as_typed(folder, "-m", "arch=gin,gcn,jk", "method=gnn,gntk", *SMALL)


@pytest.fixture(scope="session")
def empty_store(tmp_path_factory):
    """Creating MLflow's tables takes seconds, and copying them none."""
    folder = tmp_path_factory.mktemp("store")
    Store.open("sqlite:///mlflow.db", "Default", folder)
    return folder / "mlflow.db"


def in_process(folder, *arguments, skipping=()):
    """The command in this process, without the functions named in `skipping`."""
    forget_artifact_addresses()
    status, out, err = 0, io.StringIO(), io.StringIO()
    with ExitStack() as undo:
        for name in skipping:
            undo.enter_context(mock.patch(name, return_value=[]))
        undo.callback(torch.set_num_threads, torch.get_num_threads())
        torch.set_num_threads(1)
        undo.enter_context(mock.patch.object(sys, "argv", ["gntk-bench", *map(str, arguments)]))
        undo.enter_context(mock.patch.object(logging.root, "handlers", []))  # Hydra sets its own
        undo.enter_context(mock.patch.dict(os.environ, XDG_CACHE_HOME=str(folder / "cache")))
        with chdir(folder), redirect_stdout(out), redirect_stderr(err), quick_hydra.remembering():
            try:
                cli.main()
            except SystemExit as stop:
                status = 1 if isinstance(stop.code, str) else stop.code
                err.write(f"{stop.code}\n" if isinstance(stop.code, str) else "")
    return Done(status, out.getvalue(), err.getvalue(), folder)


@pytest.fixture
def command(tmp_path, monkeypatch, empty_store, request):
    """Only a test with the marker for it waits for a sweep's report, or for the dashboard."""
    skipping = [
        name
        for marker, names in SLOW.items()
        for name in names
        if not request.node.get_closest_marker(marker)
    ]

    def run(*arguments, folder=tmp_path):
        if arguments[0] not in ("ui", "inspect") and not (folder / "mlflow.db").exists():
            shutil.copy(empty_store, folder)
        return in_process(folder, *arguments, skipping=skipping)

    monkeypatch.chdir(tmp_path)
    with mock.patch.dict(os.environ):
        yield run
