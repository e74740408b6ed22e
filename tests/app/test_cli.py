import re
import socket
import subprocess
import sys
from dataclasses import asdict
from types import SimpleNamespace

import pytest
import torch
import yaml

from gntk_bench import Architecture
from gntk_bench.app.schema import ArchConfig, RecipeConfig
from gntk_bench.config_folder import CONFIG_FOLDER
from gntk_bench.evaluation.log import STAGES
from gntk_bench.networks.recipe import Recipe
from tests.app.conftest import SMALL


def test_a_sweep_ends_with_one_side_by_side_table(sweep):
    assert sweep.status == 0, sweep.err
    assert re.search(r"gnn accuracy +gnn seconds +gntk accuracy +gntk seconds", sweep.out)
    for result in sweep.results:
        (row,) = re.findall(f"motifs +{result['params']['arch']} .*", sweep.out)
        mean, spread = (100 * result["metrics"][key] for key in ("accuracy", "accuracy_std"))
        assert f"{mean:.1f}" + f" ± {spread:.1f}" * (spread >= 0.05) in row
    assert "± 0.0" not in sweep.out
    assert re.search(r"jk .*\(\+\d+\.\d cached\)", sweep.out)  # it shares gcn's pass


def test_a_sweep_prints_no_librarys_noise_and_leaves_no_stray_folder(sweep):
    ours = r"dataset=|  (45 graphs|node features|preparing|selecting|accuracy)"
    assert [line for line in sweep.err.splitlines() if not re.match(ours, line)] == []
    left = {path.name for path in sweep.folder.iterdir()} - {"mlflow.db.lock"}
    assert left == {".gntk-bench", "cache", "mlartifacts", "mlflow.db", "multirun"}


def test_results_hold_the_contract_and_share_their_folds(sweep):
    assert len(sweep.results) == 6
    for result in sweep.results:
        seconds, folds = result["seconds"], result["folds"]
        assert result["format"] == 1
        assert seconds["total"] == pytest.approx(sum(seconds[s] for s in STAGES), abs=1e-3)
        assert (seconds["kernel"] > 0) == (result["params"]["method"] == "gntk")
        hits = [p == y for f in folds for p, y in zip(f["predictions"], f["labels"], strict=True)]
        assert result["metrics"]["accuracy"] == pytest.approx(sum(hits) / 45)
        assert [f["test"] for f in folds] == [f["test"] for f in sweep.results[0]["folds"]]
        assert result["provenance"]["versions"]["torch"] == torch.__version__


def test_mlflow_mirrors_each_job_under_one_parent(sweep):
    parent, *children = sweep.runs
    assert "method" not in parent.data.params
    for run, result in zip(children, sweep.results, strict=True):
        assert run.info.status == parent.info.status == "FINISHED"
        assert run.data.tags["mlflow.parentRunId"] == parent.info.run_id
        assert result["params"].items() <= run.data.params.items()
        assert run.data.metrics["accuracy"] == result["metrics"]["accuracy"]
        assert run.data.metrics["seconds.total"] == result["seconds"]["total"]
        curves = {name for name in run.data.metrics if name.startswith("curve.")}
        learns = result["params"]["method"] == "gnn"
        assert curves == (
            {"curve.train_loss", "curve.validation_loss", "curve.validation_accuracy"}
            if learns
            else set()
        )


def test_a_network_that_has_not_converged_says_so_everywhere(sweep):
    advice = "not converged: raise recipe.epochs"
    assert sweep.err.count(advice) == 3
    assert re.search(r"gin +nested +[\d.]+( ± [\d.]+)?! ", sweep.out)
    assert f"! gnn gin on motifs: {advice}." in sweep.out
    network, kernel = (run.data for run in sweep.runs[1:3])
    assert (network.metrics["converged"], network.metrics["steps"]) == (0, 6)
    assert network.tags["warning"].startswith(advice)
    assert "raise recipe.epochs" in network.tags["mlflow.note.content"]
    assert "converged" not in kernel.metrics
    (report,) = sweep.folder.glob("multirun/*/*/report")
    for name in ("scores-1", "matched"):
        assert advice in (report / f"tables/{name}.md").read_text()


def test_help_imports_nothing_heavy():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "gntk_bench", "--help"],
        capture_output=True,
        text=True,
    )
    assert "gcn, gin, " in done.stdout
    assert not re.search(r"\| +(torch|mlflow|sklearn|scipy|numba)$", done.stderr, re.MULTILINE)


def test_the_configs_defaults_are_the_librarys():
    assert asdict(ArchConfig()) == asdict(Architecture())
    optional = {key: value for key, value in asdict(RecipeConfig()).items() if value != "???"}
    assert optional.items() < asdict(Recipe()).items()
    assert yaml.safe_load((CONFIG_FOLDER / "recipe/short.yaml").read_text()) == asdict(Recipe())


def test_the_quickstart_sweeps_without_a_flag(command):
    done = command("experiment=quickstart", *SMALL)
    assert [r["params"]["method"] for r in done.results] == ["gnn", "gntk", "constant"]
    assert "Verdict on motifs" in done.out


def test_the_paper_protocol_says_that_it_selects_on_the_test_folds(command):
    done = command("protocol=paper", "classifier=ridge", "search=quick", *SMALL[:-1])
    assert "Selected on the test folds" in done.out
    assert done.results[0]["selected_on_test"]
    assert done.results[0]["candidates"] == 6 * 2 * 120


def test_the_paper_recipe_is_17500_steps(command):
    config = yaml.safe_load(command("recipe=paper", "--cfg", "job", "--resolve").out)
    assert config["trainer"]["max_epochs"] * config["recipe"]["steps_per_epoch"] == 17_500


def test_one_yaml_file_gives_a_network_a_twin_a_kernel_and_a_check(command, tmp_path):
    (tmp_path / "mine/arch").mkdir(parents=True)
    rules = "[mean, {_target_: gntk_bench.propagation.identity}]"
    (tmp_path / "mine/arch/my_net.yaml").write_text(f"blocks: 1\naggregate: {rules}\nbias_std: 0.5")
    done = command("--config-dir", "mine", "-m", "arch=my_net", "method=gnn,twin,gntk", *SMALL)
    assert [r["config"]["arch"]["bias_std"] for r in done.results] == [0.5] * 3
    checked = command("check", "--config-dir", "mine", "arch=my_net", "check.seeds=16")
    assert checked.status == 0
    assert "width 512" in checked.out
    assert (tmp_path / "check/my_net.png").read_bytes().startswith(b"\x89PNG")

    (tmp_path / "mine/arch/my_net.yaml").write_text("mlp_layer: 2")
    command("--config-dir", "mine", "arch=my_net").assert_one_line_error("my_net", "mlp_layer")


def test_check_fails_where_the_twin_does_not_converge(command, monkeypatch):
    monkeypatch.setattr("gntk_bench.networks.gnn.math", SimpleNamespace(sqrt=lambda x: x**0.5 / 2))
    done = command("check", "arch=gcn", "arch.blocks=1")
    assert "NO" in done.out
    done.assert_one_line_error("does not converge")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("arch.blokcs=2", "blokcs blocks, mlp_layers,"),
        ("+arch.depth=2", "depth blocks, mlp_layers,"),
        ("dataset.grpahs=2", "grpahs"),
        ("+method.foo=2", "foo"),
        ("arch.blocks=many", "arch.blocks many"),
        ("arch.blocks=0", "arch.blocks at least 1"),
        ("arch=gat", "arch=gat gcn, gin,"),
        ("recipe.dropout=1.5", "recipe.dropout"),
        ("classifier.smallest=-1", "classifier.smallest"),
        ("+search.depth=[1]", "search depth"),
        ("+search.dropout=[0,2]", "recipe.dropout"),
        ("dataset=file", "dataset.path required"),
        ("dataset=file dataset.path=absent.txt", "absent.txt"),
        ("dataset.graphs=9", "class only 3 graphs protocol.folds"),
        ("method=gnn +trainer.max_epoch=1", "trainer max_epoch"),
        ("dataset=mutag arch.aggregate=max method=gntk", "no closed-form kernel method=gnn"),
        ("check arch.aggregate=max", "no closed-form kernel"),
        ("entry=gin method=wl", "entry=gin method"),
        ("ui", "run an experiment"),
    ],
)
def test_a_bad_setting_is_one_line_that_names_it(command, arguments, words):
    command(*arguments.split()).assert_one_line_error(*words.split())


def test_an_unknown_key_in_a_users_architecture_gets_the_valid_ones(command, tmp_path):
    (tmp_path / "mine/arch").mkdir(parents=True)
    (tmp_path / "mine/arch/deep.yaml").write_text("depth: 9")
    done = command("--config-dir", "mine", "arch=deep")
    done.assert_one_line_error("arch/deep", "arch.depth", "blocks, mlp_layers,")


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine with no GPU")
@pytest.mark.parametrize(
    "arguments", ["method=gnn trainer.accelerator=gpu", "backend.device=cuda", "backend=triton"]
)
def test_asking_for_an_absent_gpu_is_one_line(command, arguments, monkeypatch):
    monkeypatch.delenv("TRITON_INTERPRET")
    command(*arguments.split()).assert_one_line_error(
        "triton" if "triton" in arguments else "0 GPUs"
    )


def test_a_missing_data_set_with_no_network_is_one_line_and_a_failed_run(process, monkeypatch):
    with socket.socket() as unserved:
        unserved.bind(("127.0.0.1", 0))
        monkeypatch.setenv("GNTK_BENCH_MIRROR", f"http://127.0.0.1:{unserved.getsockname()[1]}")
        done = process("dataset=mutag")
    done.assert_one_line_error("cannot download", "GNTK_BENCH_DATA")
    (run,) = done.runs
    assert (run.info.status, run.data.params["dataset"]) == ("FAILED", "mutag")


def test_a_sweep_that_cannot_be_composed_leaves_no_run_open(command):
    done = command("-m", "arch=gin,gat")
    done.assert_one_line_error("arch=gat")
    assert [run.info.status for run in done.runs] == ["FAILED"]  # the sweep's own
