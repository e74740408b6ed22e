import signal
import socket
from contextlib import contextmanager, nullcontext

import joblib
import numpy as np
import psutil
import pytest
import torch
import yaml

from gntk_bench.app import ui
from gntk_bench.app.ledger import Ledger
from gntk_bench.app.resources import share_of_machine
from gntk_bench.app.tracking import Store
from tests.app.conftest import SMALL, as_typed, outcome, wait_until


def test_joblib_runs_a_sweep_and_the_same_work_once(tmp_path):
    launcher = "hydra/launcher=joblib", "hydra.launcher.n_jobs=2"
    done = as_typed(
        tmp_path, "-m", *launcher, "seed=0,1", "recipe.width=8,16", "backend=torch", *SMALL
    )
    assert done.status == 0, done.err
    computed = [result for result in done.results if not result["reused"]]
    assert (len(done.results), sorted(r["cache"]["used"] for r in computed)) == (4, [False, True])
    assert {r["provenance"]["threads"] for r in computed} == {max(1, joblib.cpu_count() // 2)}
    parent, *children = done.runs
    assert [run.data.tags["mlflow.parentRunId"] for run in children] == [parent.info.run_id] * 2


def test_jobs_at_once_get_a_share_of_the_cores_and_a_gpu_each(tmp_path, monkeypatch):
    chosen = []
    monkeypatch.setattr(joblib, "cpu_count", lambda: 12)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setattr(torch.cuda, "device", lambda gpu: nullcontext(chosen.append(gpu)))
    before = torch.get_num_threads()

    def job():
        return share_of_machine(None, {"n_jobs": 4}, Ledger(tmp_path))

    with job():
        assert torch.get_num_threads() == 3
        with job(), job():
            pass
        with job():
            pass
    assert (chosen, torch.get_num_threads()) == ([0, 1, 0, 1], before)


def test_the_slurm_config_requeues(command):
    launcher = yaml.safe_load(
        command("hydra/launcher=slurm", "-c", "hydra", "-p", "hydra.launcher").out
    )
    assert launcher["_target_"].endswith("SlurmLauncher")
    assert launcher["max_num_timeout"] > 0


@contextmanager
def serving(database, port):
    with (database.parent / "server.log").open("a") as output:
        options = "--artifacts-destination", str(database.parent / "served")
        server = ui.start_server(f"sqlite:///{database}", port, output, *options)
    try:
        assert ui.comes_up(server, port)
        yield
    finally:
        ui.stop(server)


def test_shards_under_submitit_reach_a_server_and_so_does_a_job_that_found_it_down(
    command, process, tmp_path, monkeypatch
):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    uri = f"http://127.0.0.1:{port}"
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
    job = f"tracking.uri={uri}", "backend=torch", *SMALL, "dataset.graphs=150"

    offline = command(*job, "cache.folder=whole", "threads=1")
    offline.assert_one_line_error("not in MLflow", "gntk-bench sync")
    assert command(*job, "threads=1").results[-1]["reused"]
    command("sync", "--uri", uri).assert_one_line_error("cannot open")

    with serving(tmp_path / "mlflow.db", port):
        assert "1 result logged" in command("sync", "--uri", uri).out
        assert "0 results logged" in command("sync", "--uri", uri).out
        shards = "shard.count=2", "shard.index=0,1"
        done = process("-m", "hydra/launcher=submitit_local", *shards, *job)
        assert done.status == 0, done.err
        store = Store.open(uri, "gntk-bench", tmp_path)
        assert [run.info.status for run in store.runs("")] == ["FINISHED"] * 3
        sharded, whole = store.results()
    assert "shards" in sharded["notes"][0]
    assert outcome(sharded) == outcome(whole)
    first, second = (np.load(path) for path in tmp_path.rglob("values.npy"))
    np.testing.assert_allclose(first, second, rtol=1e-12)


@pytest.mark.parametrize("launcher", ["joblib", "submitit_local"])
def test_stopping_a_sweep_stops_its_workers_and_closes_their_runs(launch, tmp_path, launcher):
    workers = ["hydra.launcher.n_jobs=2"] if launcher == "joblib" else []
    long_job = *SMALL, "dataset.graphs=3000", "backend=torch"
    running = launch("-m", f"hydra/launcher={launcher}", *workers, *long_job)
    wait_until(lambda: any(tmp_path.rglob("tiles-4")), running)
    family = psutil.Process(running.process.pid).children(recursive=True)
    done = running.stop(signal.SIGTERM)
    assert (done.status, [run.info.status for run in done.runs]) == (143, ["KILLED"] * 2)
    alive = psutil.wait_procs(family, timeout=5)[1]
    assert [worker for worker in alive if worker.status() != psutil.STATUS_ZOMBIE] == []
