"""Runs the code blocks of docs/examples.md, on less data, with fewer methods and small budgets."""

import shlex
import zipfile
from pathlib import Path

import pandas as pd
import pytest

import gntk_bench
from gntk_bench.app.commands.compare import FOR_MOLECULES, METHODS, ON_ONE_GRAPH
from gntk_bench.comparison.settings import options_of
from tests.manual.pages import ROOT, blocks, sections

EXAMPLES = sections((ROOT / "docs/examples.md").read_text("utf-8"))
BUDGET = {"recipe.epochs": 2, "recipe.steps_per_epoch": 2, "protocol.grid_size": 3}
TWO_FOLDS = "protocol.folds=2"


def code(title, *languages):
    return [text for language, text in blocks(EXAMPLES[title]) if language in languages]


def with_one_method(arguments, method):
    """Each job costs over a second in Hydra and MLflow, and tests/app runs the whole lists."""
    listed = [argument for argument in arguments if argument.startswith("method=")]
    for argument in listed:
        assert set(argument.removeprefix("method=").split(",")) <= set(options_of("method"))
    return [*(argument for argument in arguments if argument not in listed), f"method={method}"]


@pytest.fixture
def shell(command, monkeypatch):
    """Runs an example's commands in order. Those that start jobs also get `smaller`."""
    # Timing a trial of each job would take longer than these jobs do.
    monkeypatch.setattr("gntk_bench.app.plan.estimate_seconds", lambda job, data: 1.0)

    def run(title, *smaller, method="gntk"):
        budget = [*smaller, *(f"{key}={value}" for key, value in BUDGET.items())]
        extras = {"inspect": [], "predict": [], "check": ["check.widths=[8,64]"]}
        outputs = []
        for line in "".join(code(title, "sh")).replace("\\\n", "").splitlines():
            program, *arguments = shlex.split(line)
            assert program == "gntk-bench"
            if arguments[0] == "compare":
                arguments = with_one_method(arguments, method)
            done = command(*arguments, *extras.get(arguments[0], budget))
            assert done.status == 0, f"{line}\n{done.out}\n{done.err}"
            outputs.append(done.out)
        return outputs, done.results

    return run


def write(name, beginning, rows):
    Path(name).write_text(beginning + "".join(f"{row}\n" for row in rows))


def write_molecules():
    (beginning,) = code("Your own molecules", "csv")
    ends = "CCO,0", "c1ccccc1N,1"
    write("molecules.csv", beginning, ("C" * n + end for n in range(1, 10) for end in ends))


def test_your_own_molecules(shell):
    write_molecules()
    write("new.csv", "smiles\n", ["CC(C)CO", "CC(C)c1ccccc1N"])
    (inspected, compared, *_), _ = shell("Your own molecules", TWO_FOLDS)
    assert "2 classes" in inspected
    assert "Verdict on molecules.csv" in compared
    assert all(f"`{name}`" in EXAMPLES["Your own molecules"] for name in METHODS + FOR_MOLECULES)
    predicted = pd.read_csv("predictions.csv")
    assert predicted["prediction"].tolist() == [0, 1]
    assert predicted["probability_1"].is_monotonic_increasing
    assert len(list(Path("predictions_drawings").iterdir())) == 2


def test_a_published_benchmark(shell, shared, monkeypatch):
    monkeypatch.setenv("GNTK_BENCH_DATA", str(shared / "data"))
    Path("ogbg_molfreesolv").symlink_to(shared / "data/molecules/ogbg_molfreesolv")
    with zipfile.ZipFile(shared / "data/molecules/admet_group.zip") as packed:
        Path("admet_group/caco2_wang").mkdir(parents=True)
        for name in ("admet_group/caco2_wang/train_val.csv", "admet_group/caco2_wang/test.csv"):
            Path(name).write_bytes(b"".join(packed.read(name).splitlines(keepends=True)[:30]))
    outputs, results = shell("A published benchmark", "subsample=40")
    assert all("Verdict on" in output for output in outputs)
    molecules = [result for result in results if result["params"]["dataset"] == "file"]
    assert [result["metric"] for result in molecules] == ["rmse", "mae"]
    assert [result["data"]["splits"] for result in molecules] == ["given", "given"]
    assert [result["selected_on_test"] for result in results[2:]] == [False, True]


def test_a_node_task(shell):
    edges, nodes = code("A node task", "csv")
    write("edges.csv", edges, (f"p{n},p{n + 2}" for n in range(1, 22)))
    kinds = "0.8,0.1,physics", "0.2,0.9,biology"
    write("nodes.csv", nodes, (f"p{n},{kinds[n % 2]}" for n in range(3, 24)))
    (compared, *_), _ = shell("A node task", TWO_FOLDS, method="gnn")
    assert "Verdict on" in compared
    assert ON_ONE_GRAPH["node"] == ("gnn", "gntk", "mlp", "constant")
    assert pd.read_csv("topics.csv")["prediction"].tolist()[2:] == ["physics", "biology"] * 11


def test_a_new_architecture(shell, shared, monkeypatch):
    monkeypatch.setenv("GNTK_BENCH_DATA", str(shared / "data"))
    Path("mine/arch").mkdir(parents=True)
    Path("mine/arch/my_net.yaml").write_text(*code("A new architecture", "yaml"))
    (checked, _), results = shell("A new architecture", TWO_FOLDS, "subsample=30", method="gnn")
    assert "converges to its kernel" in checked
    assert Path("check/my_net.png").exists()
    assert [result["config"]["arch"]["blocks"] for result in results] == [3, 4]


def test_a_notebook(tmp_path, monkeypatch):
    def on_a_budget(*arguments, settings=None, compare=gntk_bench.compare, **options):
        return compare(*arguments, settings=BUDGET | (settings or {}), **options)

    monkeypatch.setattr(gntk_bench, "compare", on_a_budget)
    monkeypatch.chdir(tmp_path)
    write_molecules()
    names = {}
    for cell in code("A notebook", "python"):
        exec(cell, names)
    assert names["found"].table.loc["gntk", "accuracy"] > 0.9
    assert names["predictions"]["prediction"].tolist() == [0, 1]
    assert names["gram"].shape == (20, 20)


@pytest.mark.parametrize("title", EXAMPLES)
def test_no_example_or_block_is_left_out(title):
    assert f"test_{title.lower().replace(' ', '_')}" in globals()
    run = {"python"} if title == "A notebook" else {"sh", "csv", "yaml"}
    assert {language for language, _ in blocks(EXAMPLES[title])} <= run
