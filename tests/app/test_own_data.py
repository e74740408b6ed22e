"""From a user's file to a prediction."""

import csv
import io
import json
import re

import numpy as np
import pandas as pd
import pytest

QUICK = ["protocol.folds=2", "recipe.epochs=2", "recipe.steps_per_epoch=3", "save_model=true"]


@pytest.fixture
def molecules(tmp_path):
    rows = [
        f"{'C' * n}{end},{kind},{n + 0.5}"
        for n in range(1, 9)
        for end, kind in (("O", "=ol"), ("=N", "imine"))
    ]
    (tmp_path / "mes données (1).csv").write_text("\n".join(["smiles,kind,size", *rows]))
    return ["dataset=file", "dataset.path=mes données (1).csv", *QUICK]


def model_of(done):
    assert done.status == 0, done.err
    return next(done.folder.glob("outputs/*/*/model"))


@pytest.mark.parametrize("method", ["gntk", "wl", "dgcnn"])
def test_predict_gives_one_row_for_each_input_row(command, molecules, tmp_path, method):
    done = command(*molecules, "dataset.target=kind", f"method={method}")
    (tmp_path / "new.csv").write_text("id,SMILES\n007,CCO\n@SUM(A1),C(\n-2,ClC#Cc1ccccc1\n")
    command("predict", model_of(done), "new.csv").assert_one_line_error("line 3", "--skip-invalid")
    address = f"runs:/{done.results[0]['run_id']}/model"
    predicted = command("predict", address, "new.csv", "--skip-invalid", "-o", "out.csv")
    assert "label=Cl" in predicted.err
    rows = list(csv.DictReader(io.StringIO((tmp_path / "out.csv").read_text())))
    assert [(row["row"], row["id"]) for row in rows] == [
        ("1", "007"),
        ("2", "'@SUM(A1)"),
        ("3", "-2"),
    ]
    assert [row["prediction"] in ("'=ol", "imine") for row in rows] == [True, False, True]
    assert "bad SMILES" in rows[1]["error"]
    command("predict", address, "new.csv", "-o", "out.csv").assert_one_line_error("out.csv exists")


def test_mlflow_loads_the_model_and_a_newer_or_damaged_one_is_refused(command, molecules):
    import mlflow.pyfunc

    model = model_of(command(*molecules, "dataset.target=kind"))
    table = mlflow.pyfunc.load_model(str(model)).predict(pd.DataFrame({"smiles": ["CCO", "CC=N"]}))
    assert table["prediction"].tolist() == ["=ol", "imine"]
    (model / "data/gntk/arrays.npz").write_bytes(b"PK")
    command("predict", model, "x.csv").assert_one_line_error("damaged")
    (model / "data/gntk/model.json").write_text(json.dumps({"format": 3}))
    command("predict", model, "x.csv").assert_one_line_error("format 3", "upgrade")


@pytest.mark.parametrize("method", ["gntk", "gnn", "twin"])
def test_a_model_fitted_on_three_nodes_predicts_for_five(command, tmp_path, method):
    path, triangle = "3 path\n0 1 1\n0 2 0 2\n0 1 1\n", "3 ring\n0 2 1 2\n0 2 0 2\n0 2 0 1\n"
    (tmp_path / "small.txt").write_text("16\n" + (path + triangle) * 8)
    (tmp_path / "large.g6").write_text("Dhc\nD~{\n")  # a cycle, and a clique with a new degree
    done = command("dataset=file", "dataset.path=small.txt", f"method={method}", "arch=gcn", *QUICK)
    table = pd.read_csv(io.StringIO(command("predict", model_of(done), "large.g6").out))
    assert np.isfinite(table[["score_path", "score_ring"]]).all(axis=None)
    assert len(table) == 2
    assert method != "gntk" or table["prediction"][0] == "ring"


def test_a_saved_model_is_never_overwritten(command, molecules):
    arguments = *molecules, "dataset.target=kind", "hydra.run.dir=job"
    assert command(*arguments).status == 0
    command(*arguments, "force=true").assert_one_line_error("model exists")


def test_several_targets_are_inspected_scored_tracked_predicted_and_drawn(command, tmp_path):
    rows = [f"{'C' * n}O,{n + 0.5},{-n / 4 if n % 5 else ''}" for n in range(1, 17)]
    (tmp_path / "m.csv").write_text("\n".join(['smiles,size,"logS, 25 °C"', *rows, "OC,0.5,"]))
    report = " ".join(command("inspect", "m.csv", "dataset.target=all").out.split())
    assert "logS, 25 °C: 13 values from -4 to -0.25, mean -2.03846; 4 missing" in report
    assert "size: 1 groups of duplicates" in report

    done = command("dataset=file", "dataset.path=m.csv", "dataset.target=all", *QUICK)
    (run,), scores = done.runs, done.results[0]["targets"]
    assert run.data.metrics["target.size.rmse"] == scores["size"]["rmse"]
    assert run.data.metrics["target.2.logS_ 25 _C.rmse"] == scores["logS, 25 °C"]["rmse"]

    (tmp_path / "new.smi").write_text("C(\nCC(C)O\n")
    command("predict", model_of(done), "new.smi", "--skip-invalid", "--explain", "-o", "out.csv")
    row = pd.read_csv(tmp_path / "out.csv").iloc[1]
    for number, name in enumerate(scores, start=1):
        shares = json.loads(row[f"{name}_node_shares"])
        total = sum(shares) + row[f"{name}_intercept"]
        assert (len(shares), total) == (4, pytest.approx(row[f"{name}_prediction"]))
        picture = (tmp_path / f"out_drawings/row_2_target_{number}.svg").read_text()
        assert picture.count("<ellipse") == 4


def test_drawings_go_to_a_new_folder_and_mark_the_atom_that_decides(command, molecules, tmp_path):
    model = model_of(command(*molecules, "dataset.target=kind", "method=wl", "method.heights=[0]"))
    (tmp_path / "new.tsv").write_text('smiles\tnote\nCCO\t"\nCC=N\t"\n')
    arguments = "predict", model, "new.tsv", "--drawings", "pictures"
    command(*arguments).assert_one_line_error("--drawings needs --explain")
    command(*arguments, "--explain").assert_one_line_error("line 2", "--quotes to false")
    done = command(*arguments, "--explain", "--quotes", "false")
    shares = pd.read_csv(io.StringIO(done.out))["node_shares"].map(json.loads)
    assert shares.map(np.argmax).tolist() == [2, 2]
    assert sorted(p.name for p in (tmp_path / "pictures").iterdir()) == ["row_1.svg", "row_2.svg"]
    command(*arguments, "--explain", "--quotes", "false").assert_one_line_error("pictures exists")


def test_the_advised_quoting_keeps_a_comma_from_making_a_sweep(command, tmp_path):
    rows = "".join(f"{'C' * n},{n / 4}\n" for n in range(1, 13))
    (tmp_path / "m.csv").write_text('smiles,"logS, measured"\n' + rows)
    sweep = "-m", "dataset=file", "dataset.path=m.csv", "method=constant", "protocol.folds=2"
    refused = command(*sweep, "dataset.target=logS, measured")
    (advice,) = set(re.findall('"(dataset.target=.*?)"', refused.out + refused.err))
    assert command(*sweep, advice).status == 0


def test_a_table_with_several_candidates_asks_for_the_target(command, molecules):
    command(*molecules).assert_one_line_error("dataset.target", "kind, size")


def test_any_pyg_dataset_runs_by_its_target(command):
    target = "dataset._target_=torch_geometric.datasets.FakeDataset"
    shape = ["+dataset.num_graphs=60", "+dataset.avg_num_nodes=8", "+dataset.num_classes=2"]
    done = command("dataset=pyg", target, *shape, "+dataset.edge_dim=1", "protocol.folds=2")
    assert "dataset.edge_weights=true" in " ".join(done.results[0]["data"]["notes"])


def test_inspect_reports_duplicates_conflicts_and_cost_and_writes_nothing(
    command, shared, tmp_path
):
    report = " ".join(command("inspect", shared / "data/tu/IMDB-BINARY.zip").out.split())
    for fact in (
        "graphs 1,000",
        "2 classes",
        "repeated neighbours",
        "tells 537 graphs apart",
        "cannot be fitted",
        " GB",
    ):
        assert fact in report
    assert "312 pairs together" in command("inspect", shared / "data/other/graph8c.g6").out
    assert list(tmp_path.iterdir()) == []
