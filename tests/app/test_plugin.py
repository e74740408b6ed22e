import csv
import os
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path
from unittest import mock

import hydra
import numpy as np
import pytest
import pytorch_lightning as pl
import torch
from hydra.utils import instantiate

from gntk_bench import Architecture, GNNModule, GraphSplit, gntk
from gntk_bench.comparison import settings
from gntk_bench.comparison.targets import architecture
from gntk_bench.config_folder import CONFIG_FOLDER
from gntk_bench.data.motifs import MotifSource
from gntk_bench.errors import InputError
from tests.app.conftest import SMALL

QUIET = {"logger": False, "enable_checkpointing": False, "enable_progress_bar": False}
EXAMPLES = Path(__file__).parents[2] / "examples"


def python(folder, *arguments):
    done = subprocess.run([sys.executable, *arguments], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done


@pytest.fixture
def script(tmp_path, monkeypatch, capsys):
    """An example, run as a program in this process."""

    def run(name, *arguments):
        monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
        with mock.patch.dict(os.environ):
            runpy.run_path(str(EXAMPLES / name), run_name="__main__")
        return capsys.readouterr().out

    monkeypatch.chdir(tmp_path)
    return run


def compose(folder, *overrides):
    with hydra.initialize_config_dir(str(folder), version_base="1.3"):
        return hydra.compose(overrides=list(overrides))


def test_a_users_hydra_app_composes_our_groups_under_the_prefix(script):
    overrides = "gntk_bench/arch=jk gntk_bench.arch.bias_std=1 gntk_bench.dataset.graphs=9"
    printed = script("hydra_app/app.py", "backend=torch", *overrides.split())
    arch = Architecture(blocks=4, aggregate="mean", jumping_knowledge=True, bias_std=1)
    trace = gntk(MotifSource(9).load().graphs, arch=arch, backend="torch").trace()
    assert f"9 graphs, trace {trace:.6g}" in printed


@pytest.mark.parametrize("name", sorted(path.stem for path in CONFIG_FOLDER.glob("arch/*.yaml")))
def test_a_prefixed_architecture_is_the_one_that_our_command_builds(tmp_path, name):
    theirs = instantiate(compose(tmp_path, f"+gntk_bench/arch={name}").gntk_bench.arch)
    ours = architecture(**settings.compose({"arch": name})["arch"])
    assert repr(theirs) == repr(ours)


def test_a_prefixed_file_source_has_its_reading_options(tmp_path, shared):
    path = shared / "data/paper/MUTAG/MUTAG.txt"
    config = compose(tmp_path, "+gntk_bench/dataset=file", f"gntk_bench.dataset.path={path}")
    assert config.gntk_bench.dataset.features == "auto"
    assert len(instantiate(config.gntk_bench.dataset).load().graphs) == 188


def test_other_apps_see_no_unprefixed_group_and_import_nothing_heavy(tmp_path):
    (tmp_path / "other.py").write_text(
        "import hydra\nhydra.main(version_base=None)(lambda config: 0)()"
    )
    done = python(tmp_path, "-X", "importtime", "other.py", "--help")
    groups = re.findall(r"^([\w/]+): \w", done.stdout, re.MULTILINE)
    assert groups == ["gntk_bench/arch", "gntk_bench/dataset"]
    assert not re.search(r"\| +(torch|mlflow|numpy|scipy|numba)$", done.stderr, re.MULTILINE)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_users_lightning_script_logs_the_kernel_beside_the_network_on_a_mac(
    script, tmp_path, shared, monkeypatch
):
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    monkeypatch.setattr(pl.accelerators.MPSAccelerator, "is_available", staticmethod(lambda: True))
    assert "on the CPU" in script("lightning_script.py", shared / "data/paper/MUTAG/MUTAG.txt")
    with next(tmp_path.rglob("metrics.csv")).open() as file:
        logged = {k: float(v) for row in csv.DictReader(file) for k, v in row.items() if v}
    assert min(logged["gntk/accuracy"], logged["network/accuracy"]) > 0.7  # 2 in 3 share a class
    assert min(logged["gntk/seconds"], logged["network/seconds"], logged["train_loss"]) > 0


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("precision", [64, "bf16-mixed"])
def test_a_users_trainer_may_have_any_precision(precision):
    split = GraphSplit(MotifSource(120).load().graphs, Architecture(), range(40), range(40, 120))
    module, trainer = GNNModule(split), pl.Trainer(max_epochs=3, precision=precision, **QUIET)
    trainer.fit(module, split)
    assert module.losses[-1] < module.losses[0]
    assert trainer.test(module, split, verbose=False)[0]["network/roc_auc"] > 0.5


def test_a_split_refuses_test_graphs_that_it_trains_on():
    with pytest.raises(InputError, match="share none"):
        GraphSplit(MotifSource(9).load().graphs, Architecture(), range(6), [-4, 8])


def test_a_users_network_and_kernel_join_the_comparison(command, monkeypatch, tmp_path):
    mine = shutil.copytree(EXAMPLES / "own_methods", tmp_path / "mine")
    monkeypatch.syspath_prepend(mine)
    sweep = "--config-dir", mine / "conf", "-m", "method=my_gat,my_degrees,gntk", *SMALL
    done = command(*sweep)
    assert done.status == 0, done.err
    assert re.search("my_gat accuracy.*my_degrees accuracy.*gntk accuracy", done.out)
    assert len({result["data"]["splits_fingerprint"] for result in done.results}) == 1
    assert done.results[1]["metrics"]["accuracy"] > 0.6

    with (mine / "my_methods.py").open("a") as file:
        file.write("# edited\n")
    assert [r["reused"] for r in command(*sweep).results[3:]] == [False, False, True]


def ragged(graphs):
    return np.ones((len(graphs), 2))


def lopsided(graphs):
    return np.tri(len(graphs))


@pytest.mark.parametrize(("kernel", "word"), [("ragged", "shape"), ("lopsided", "symmetric")])
def test_a_users_kernel_that_is_no_gram_matrix_is_refused(command, kernel, word):
    done = command("method=own_kernel", f"method.kernel._target_={__name__}.{kernel}", *SMALL)
    done.assert_one_line_error("method.kernel", word)


@pytest.mark.parametrize("start", [(), ("check",)])
def test_a_chosen_config_that_a_packaged_one_hides_is_an_error(command, tmp_path, start):
    (tmp_path / "mine/arch").mkdir(parents=True)
    (tmp_path / "mine/arch/gin.yaml").write_text("blocks: 1")
    command(*start, "--config-dir", "mine").assert_one_line_error("mine/arch/gin.yaml", "hidden")


def test_another_hidden_config_is_a_warning(command, tmp_path):
    (tmp_path / "mine/arch").mkdir(parents=True)
    (tmp_path / "mine/arch/gcn.yaml").write_text("blocks: 1")
    done = command("--config-dir", "mine", *SMALL)
    assert done.status == 0
    assert re.search("warning: .*mine/arch/gcn.yaml is hidden", done.err)


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("-m dataset=mutag method=gn", {"method=gnn", "method=gntk"}),
        ("arch.blo", {"arch.blocks="}),
        ("ch", {"check"}),
        ("check arch=j", {"arch=jk"}),
    ],
)
def test_bash_completes_groups_keys_and_commands(tmp_path, typed, offered):
    script = (
        'eval "$(gntk-bench -sc install=bash)"; COMP_LINE="gntk-bench $1"; words=($COMP_LINE);'
        'COMP_CWORD=$((${#words[@]} - 1)); hydra_bash_completion; echo "${COMPREPLY[@]}"'
    )
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    found = subprocess.check_output(
        ["bash", "-c", script, "bash", typed], cwd=tmp_path, env=os.environ | {"PATH": path}
    )
    assert set(found.decode().split()) == offered
