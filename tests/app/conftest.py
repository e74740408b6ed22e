import json
import os
import shutil
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from subprocess import PIPE
from unittest import mock

import pytest

from gntk_bench.app import cli
from gntk_bench.app.tracking import Store

SMALL = ["dataset.graphs=45", "protocol.folds=3", "recipe.epochs=2", "recipe.steps_per_epoch=3"]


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


class Running:
    """The real command, as a user types it."""

    def __init__(self, folder, *arguments):
        hidden = ("GNTK_BENCH_DATA", "MLFLOW_TRACKING_URI", "TRITON_INTERPRET")
        environment = {key: value for key, value in os.environ.items() if key not in hidden}
        environment["XDG_CACHE_HOME"] = str(folder / "cache")
        command = [Path(sys.executable).with_name("gntk-bench"), *arguments]
        self.folder = folder
        self.process = subprocess.Popen(
            command, cwd=folder, env=environment, text=True, stdout=PIPE, stderr=PIPE
        )

    def wait(self):
        out, err = self.process.communicate(timeout=600)
        return Done(self.process.returncode, out, err, self.folder)

    def stop(self, number):
        self.process.send_signal(number)
        return self.wait()


def wait_until(condition, running):
    deadline = time.monotonic() + 300
    while not condition():
        assert running.process.poll() is None, running.wait().err
        assert time.monotonic() < deadline
        time.sleep(0.05)


def outcome(result):
    """What must not depend on how a job was cut up."""
    return {key: result[key] for key in ("metrics", "folds", "candidates", "data")}


@pytest.fixture
def launch(tmp_path):
    started = []
    yield lambda *arguments: started.append(Running(tmp_path, *arguments)) or started[-1]
    for running in started:
        running.process.kill()


@pytest.fixture
def process(launch, tmp_path, empty_store):
    def run(*arguments):
        if not (tmp_path / "mlflow.db").exists():
            shutil.copy(empty_store, tmp_path)
        return launch(*arguments).wait()

    return run


@pytest.fixture(scope="session")
def sweep(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sweep")
    return Running(folder, "-m", "arch=gin,gcn,jk", "method=gnn,gntk", *SMALL).wait()


@pytest.fixture(scope="session")
def empty_store(tmp_path_factory):
    """Creating MLflow's tables takes seconds, and copying them none."""
    folder = tmp_path_factory.mktemp("store")
    Store.open("sqlite:///mlflow.db", "Default", folder)
    return folder / "mlflow.db"


@pytest.fixture
def command(tmp_path, monkeypatch, capsys, empty_store):
    """The command in this process, which spares ten seconds of imports."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["gntk-bench", *map(str, arguments)])
        if arguments[0] not in ("ui", "inspect") and not (tmp_path / "mlflow.db").exists():
            shutil.copy(empty_store, tmp_path)
        status, message = 0, ""
        try:
            cli.main()
        except SystemExit as stop:
            status, message = (
                (1, f"{stop.code}\n") if isinstance(stop.code, str) else (stop.code, "")
            )
        out, err = capsys.readouterr()
        return Done(status, out, err + message, tmp_path)

    monkeypatch.chdir(tmp_path)
    with mock.patch.dict(os.environ):
        yield run
