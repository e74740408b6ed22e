import json
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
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
                if "mlartifacts" not in path.parts]  # fmt: skip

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


def as_a_process(folder, *arguments):
    """The real command, as a user types it."""
    hidden = ("GNTK_BENCH_DATA", "MLFLOW_TRACKING_URI", "TRITON_INTERPRET")
    environment = {key: value for key, value in os.environ.items() if key not in hidden}
    environment["XDG_CACHE_HOME"] = str(folder / "cache")
    command = [Path(sys.executable).with_name("gntk-bench"), *arguments]
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    return Done(done.returncode, done.stdout, done.stderr, folder)


@pytest.fixture
def process(tmp_path):
    return lambda *arguments: as_a_process(tmp_path, *arguments)


@pytest.fixture(scope="session")
def sweep(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sweep")
    return as_a_process(folder, "-m", "arch=gin,gcn,jk", "method=gnn,gntk", *SMALL)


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
