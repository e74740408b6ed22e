"""Real processes, killed and run again."""

import re
import signal
import time

import numpy as np
import pytest

from gntk_bench.app.interrupts import Interrupted, exiting_on_signals
from gntk_bench.evaluation.checkpoint import Checkpoint
from gntk_bench.methods.network_learner import NetworkLearner
from tests.app.conftest import SMALL, outcome, wait_until

# Ten networks make a stack, and a checkpoint follows each stack.
IN_THREE_STACKS = "recipe=short", "protocol.inner_folds=10", "recipe.steps_per_epoch=8"
FOUR_JOBS = "-m", "method=gntk,gnn", "arch=gin,gcn", *SMALL, *IN_THREE_STACKS
SLOW_KERNEL = "dataset.graphs=1000", "protocol.folds=2", "classifier=ridge", "backend=torch"


def statuses(done):
    return [run.info.status for run in done.runs]


def trained_splits(folder):
    saved = [Checkpoint(path).read() for path in folder.glob(".gntk-bench/checkpoints/*/any")]
    networks = [state for state in saved if state and state.log["seconds"]["kernel"] == 0]
    return max((len(state.tally.selection.trials) for state in networks), default=0)


def test_a_sweep_killed_after_two_of_four_jobs_does_only_what_is_missing(
    launch, command, tmp_path, monkeypatch
):
    running = launch(*FOUR_JOBS)
    wait_until(lambda: trained_splits(tmp_path), running)
    killed = running.stop(signal.SIGKILL)
    finished, saved = len(killed.results), trained_splits(tmp_path)
    assert (finished, statuses(killed)) == (2, ["RUNNING", "FINISHED", "FINISHED", "RUNNING"])

    trainings, train = [], NetworkLearner._train
    monkeypatch.setattr(NetworkLearner, "_train", lambda *a: trainings.extend(a[-1]) or train(*a))
    again = command(*FOUR_JOBS)
    assert len(trainings) == 2 * (1 + 30 + 3) - saved  # a warm-up, inner splits and refits
    assert again.err.count("already finished, so skipped") == 2
    assert statuses(again) == ["KILLED", *["FINISHED"] * 2, "KILLED", *["FINISHED"] * 3]
    resumed = again.results[2:]
    assert [(r["reused"], r["resumed"]) for r in resumed] == [
        *[(True, False)] * 2,
        (False, True),
        (False, False),
    ]
    assert [r["seconds"] for r in resumed[:2]] == [r["seconds"] for r in again.results[:2]]

    uninterrupted = command(*FOUR_JOBS, "force=true").results[6:]
    assert not any(r["reused"] or r["resumed"] for r in uninterrupted)
    assert list(map(outcome, resumed)) == list(map(outcome, uninterrupted))


def test_a_job_killed_in_its_kernel_computes_only_the_missing_tiles(
    launch, command, tmp_path, computed_tiles
):
    running = launch(*SLOW_KERNEL, "threads=1")
    wait_until(lambda: any(tmp_path.rglob("tiles-4/*.npz")), running)
    assert not running.stop(signal.SIGKILL).results
    stored = sum(len(np.load(path).files) - 1 for path in tmp_path.rglob("tiles-4/*.npz"))

    (resumed,) = command(*SLOW_KERNEL, "threads=1").results
    missing = computed_tiles()
    whole = command(*SLOW_KERNEL, "threads=1", "force=true", "cache.folder=other").results[-1]
    assert 0 < missing == computed_tiles() - stored
    assert outcome(resumed) == outcome(whole)
    first, second = (np.load(path) for path in tmp_path.rglob("values.npy"))
    np.testing.assert_array_equal(first, second)
    credited = float(re.search(r"includes ([\d.]+) s", resumed["notes"][0])[1])
    assert resumed["seconds"]["kernel"] > credited >= 0.1
    assert not any(tmp_path.rglob("tiles-*"))


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_during_training_closes_the_runs_and_fails(launch, tmp_path, number):
    running = launch(
        "-m", "method=gnn", *SMALL, *IN_THREE_STACKS, "protocol.folds=10", "dataset.graphs=60"
    )
    wait_until(lambda: trained_splits(tmp_path), running)
    done = running.stop(number)
    assert (done.status, statuses(done)) == (128 + number, ["KILLED", "KILLED"]), done.err
    assert "unfinished" in done.out
    assert "Traceback" not in done.err


def test_a_signal_that_arrives_in_a_finaliser_is_not_lost():
    class Signalling:
        def __del__(self):
            signal.raise_signal(signal.SIGTERM)

    with pytest.raises(Interrupted, match="143"), exiting_on_signals():
        Signalling()
        for _ in range(500):
            time.sleep(0.01)


def test_two_failing_jobs_of_three_are_both_listed_and_the_third_runs(process, tmp_path):
    (tmp_path / "mine/arch").mkdir(parents=True)
    (tmp_path / "mine/arch/buggy.yaml").write_text("aggregate: {_target_: operator.truediv}")
    (tmp_path / "mine/arch/flat.yaml").write_text("blocks: 0")
    done = process("--config-dir", "mine", "-m", "arch=buggy,gin,flat", *SMALL)
    done.assert_one_line_error("2 of 3 jobs failed")
    assert re.search(r"failed .*arch=buggy .*TypeError", done.out)
    assert re.search(r"failed .*arch=flat .*arch.blocks must", done.out)
    assert [result["params"]["arch"] for result in done.results] == ["gin"]
    assert statuses(done) == ["FAILED", "FAILED", "FINISHED", "FAILED"]
    for job in "02":
        assert "Traceback" in next(tmp_path.glob(f"multirun/*/*/{job}/job.log")).read_text()
    assert len(list(tmp_path.glob("mlartifacts/*/artifacts/job.log"))) == 2


def test_eight_jobs_start_together_and_compute_each_kernel_once(launch, tmp_path):
    """Eight commands, so that no parent creates the store for them."""
    jobs = [(f"arch={arch}", f"seed={seed}") for arch in ("gin", "gcn") for seed in range(4)]
    running = [launch(*job, *SMALL, with_store=False) for job in jobs]
    finished = [job.wait() for job in running]
    assert [done.status for done in finished] == [0] * 8, [done.err for done in finished]
    assert statuses(finished[0]) == ["FINISHED"] * 8
    computed = [r["params"]["arch"] for r in finished[0].results if not r["cache"]["used"]]
    assert sorted(computed) == ["gcn", "gin"]
    assert len(list(tmp_path.rglob("values.npy"))) == 2
