import os
import pickle
import re
import shutil
import signal
import socket
from contextlib import nullcontext, suppress
from unittest import mock

import joblib
import numpy as np
import psutil
import pytest
import torch
from hydra._internal.core_plugins import basic_launcher

from gntk_bench.app.commands import ui
from gntk_bench.app.job.resources import share_of_machine
from gntk_bench.app.tracking.store import Store
from gntk_bench.app.workspace import Workspace
from tests.app.conftest import SMALL, outcome, wait_until


def test_joblib_runs_a_sweep_and_the_same_work_once(process):
    launcher = "hydra/launcher=joblib", "hydra.launcher.n_jobs=2"
    done = process("-m", *launcher, "seed=0,1", "recipe.width=8,16", "backend=torch", *SMALL)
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
        return share_of_machine(None, {"n_jobs": 4}, Workspace(tmp_path))

    with job():
        assert torch.get_num_threads() == 3
        with job(), job():
            pass
        with job():
            pass
    assert (chosen, torch.get_num_threads()) == ([0, 1, 0, 1], before)


def test_the_job_that_slurm_is_given_can_be_requeued(command, tmp_path, monkeypatch):
    """A stand-in for sbatch keeps the script, and declines it."""
    for name in ("sbatch", "srun"):
        (tmp_path / name).write_text('#!/bin/sh\ncp "$1" submitted.sh; echo declined >&2; exit 1')
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    done = command("-m", "hydra/launcher=slurm", "hydra.launcher.setup=['module load x']", *SMALL)
    done.assert_one_line_error("the launcher failed")
    script = (tmp_path / "submitted.sh").read_text()
    assert re.search(r"(?s)\nexport SRUN_CPUS_PER_TASK=4\nmodule load x\n.*\nsrun ", script)
    options = re.findall("#SBATCH (.*)", script)
    assert {"--requeue", "--signal=USR2@120", "--cpus-per-task=4"} <= set(options)
    (path,) = tmp_path.glob("multirun/*/*/.submitit/*.pkl")
    submission = pickle.loads(path.read_bytes())
    assert submission._timeout_countdown == 20
    assert submission.function.checkpoint(*submission.args).args == submission.args


def test_a_sweep_whose_launcher_drops_the_environment_ends_as_any_other(
    command, tmp_path, monkeypatch, empty_store
):
    def run_job(run=basic_launcher.run_job, **options):
        with mock.patch.dict(os.environ, {"XDG_CACHE_HOME": str(tmp_path)}, clear=True):
            return run(**options)

    monkeypatch.setitem(basic_launcher.BasicLauncher.launch.__globals__, "run_job", run_job)
    uri = f"sqlite:///{shutil.copy(empty_store, tmp_path / 'other.db')}"
    os.environ["MLFLOW_TRACKING_URI"] = uri
    done = command("-m", "method=bag_of_nodes", "arch.blocks=1,0", *SMALL)
    done.assert_one_line_error("1 of 2 jobs failed")
    assert "bag_of_nodes accuracy" in done.out
    *jobs, parent = Store.open(uri, "gntk-bench", tmp_path).runs("")
    assert [run.data.tags["mlflow.parentRunId"] for run in jobs] == [parent.info.run_id] * 2


def test_a_server_that_never_answers_costs_one_short_wait_at_each_end_of_a_job(command):
    os.environ["MLFLOW_HTTP_REQUEST_TIMEOUT"] = "1"
    with socket.create_server(("127.0.0.1", 0)) as silent:
        uri = f"http://127.0.0.1:{silent.getsockname()[1]}"
        done = command("method=bag_of_nodes", f"tracking.uri={uri}", *SMALL)
        silent.setblocking(False)
        requests = 0
        with suppress(BlockingIOError):
            while silent.accept()[0].close() is None:
                requests += 1
    done.assert_one_line_error("no answer in 0.25 s", "gntk-bench sync")
    assert requests == 2
    assert "1 result logged" in command("sync").out


def test_shards_under_submitit_reach_a_server_and_so_does_a_job_that_found_it_down(
    command, process, tmp_path, monkeypatch, server
):
    down = f"http://127.0.0.1:{ui.free_port()}"
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
    job = "tracking.experiment=shards", "backend=torch", *SMALL, "dataset.graphs=150"

    offline = command(*job, f"tracking.uri={down}", "cache.folder=whole", "threads=1")
    offline.assert_one_line_error("not in MLflow", "gntk-bench sync")
    assert command(*job, f"tracking.uri={down}", "threads=1").results[-1]["reused"]
    command("sync", "--uri", down).assert_one_line_error("cannot open")

    assert "1 result logged" in command("sync", "--uri", server).out
    assert "0 results logged" in command("sync", "--uri", server, "--all").out
    shards = "shard.count=2", "shard.index=0,1"
    done = process("-m", "hydra/launcher=submitit_local", f"tracking.uri={server}", *shards, *job)
    assert done.status == 0, done.err
    store = Store.open(server, "shards", tmp_path)
    assert [run.info.status for run in store.runs("")] == ["FINISHED"] * 3
    sharded, whole = (result.to_dict() for result in store.results())
    assert "shards" in sharded["notes"][0]
    assert outcome(sharded) == outcome(whole)
    first, second = (np.load(path) for path in tmp_path.rglob("values.npy"))
    np.testing.assert_allclose(first, second, rtol=1e-12)


def test_a_server_gets_the_results_that_were_logged_elsewhere_only_if_asked(command, server):
    command("-m", "method=bag_of_nodes", "tracking.experiment=local", *SMALL)
    for flags, count in (([], "0 results"), (["--all"], "1 result"), (["--all"], "0 results")):
        assert f"{count} logged" in command("sync", "--uri", server, *flags).out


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
