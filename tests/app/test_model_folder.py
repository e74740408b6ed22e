"""A model is that of its own job, and of the code that it was trained with."""

import importlib
import io
import json
import shutil
import sys

import pandas as pd
import pytest

from gntk_bench.app.commands import predict
from gntk_bench.errors import InputError
from gntk_bench.saved.own_code import hashes_of, require_unchanged
from tests.app.test_resume import full_disk

JOB = "dataset=file", "protocol.folds=2", "classifier=ridge", "save_model=true"


@pytest.fixture
def train(command, tmp_path):
    for name, shift in (("low", 0), ("high", 100)):
        rows = (f"{'C' * n}O,{n + shift + 0.5}" for n in range(1, 17))
        (tmp_path / f"{name}.csv").write_text("\n".join(["smiles,size", *rows]))

    def run(name, place, *more):
        method = more or ["method=bag_of_nodes"]
        return command(*JOB, f"dataset.path={name}.csv", f"hydra.run.dir={place}", *method)

    return run


def first_prediction(command, model):
    return pd.read_csv(io.StringIO(command("predict", model, "low.csv").out))["prediction"][0]


def test_a_skipped_job_gives_its_own_model_though_its_folder_was_used_again(
    train, command, tmp_path
):
    train("low", "job")
    shutil.rmtree(tmp_path / "job")
    train("high", "job")
    assert "already finished" in train("low", "other").err
    assert first_prediction(command, "other") == pytest.approx(1.5, abs=1)
    assert json.loads((tmp_path / "other/result.json").read_text())["model"].endswith("other/model")
    assert train("low", "other").status == 0
    train("low", "job").assert_one_line_error("model exists")

    shutil.rmtree(tmp_path / "job")
    for model in tmp_path.glob("mlartifacts/*/artifacts/model"):
        shutil.rmtree(model)
    assert "already finished" not in train("high", "job").err
    assert first_prediction(command, "job") == pytest.approx(101.5, abs=1)


def test_sync_logs_no_other_jobs_model(train, command, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("mlflow.MlflowClient.log_text", full_disk)
        train("low", "job")
    shutil.rmtree(tmp_path / "job")
    train("high", "job")
    command("sync").assert_one_line_error("0 results logged", "lack their models")


RULES = '''"""Mine."""
import numpy as np
from my_sizes import scale
WEIGHT = 1.0
def loops(count):
    return WEIGHT * np.eye(count)
def rule(graph, self_weight):
    return scale() * graph.adjacency.toarray() + loops(graph.adjacency.shape[0])
'''


@pytest.fixture
def edit(tmp_path, monkeypatch):
    """Changes the user's two files, and forgets them as a new process would."""
    files = {"my_rules": RULES, "my_sizes": "def scale():\n    return 2\n"}
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def write(old="", new=""):
        for name, text in files.items():
            (tmp_path / f"{name}.py").write_text(text.replace(old, new))
            sys.modules.pop(name, None)
        importlib.invalidate_caches()

    write()
    yield write
    write()


def test_a_model_whose_rule_was_edited_is_refused(train, command, edit, tmp_path):
    train("low", "job", "arch.aggregate=[{_target_:my_rules.rule}]", "backend=torch")
    before = first_prediction(command, "job")
    edit("+ loops", "+ 30 * loops")
    command("predict", "job", "low.csv").assert_one_line_error("my_rules:rule has changed")
    edit()
    assert first_prediction(command, "job") == before


@pytest.mark.parametrize(
    ("old", "new", "changed"),
    [
        ("WEIGHT = 1.0", "WEIGHT = 3.0", "my_rules:rule"),
        ("np.eye(count)", "np.ones((count, count))", "my_rules:rule"),
        ("return 2", "return 30", "my_sizes:scale"),
        ("WEIGHT = 1.0", "WEIGHT = 1.0\nif True: WEIGHT += 1", "my_rules:rule"),
        ('"""Mine."""', '"""Ours."""  # and a comment', None),
        ("\n", "\r\n", None),
        ("WEIGHT = 1.0", "WEIGHT = 1.0\nimport os\nOTHER = 2\ndef other(): return OTHER", None),
    ],
)
def test_only_edits_that_a_rule_can_reach_count(edit, old, new, changed):
    importlib.import_module("my_rules")
    hashes = hashes_of(["my_rules:rule", "gntk_bench.propagation:identity"])
    assert hashes.keys() == {"my_rules:rule", "my_sizes:scale"}
    edit(old, new)
    if changed is None:
        require_unchanged([], hashes)
    else:
        with pytest.raises(InputError, match=f"{changed} has changed"):
            require_unchanged([], hashes)


def test_a_released_model_with_a_users_rule_says_that_it_is_unchecked(caplog):
    require_unchanged(["gntk_bench.propagation:identity", "my_rules:rule"], None)
    assert "an edit to my_rules:rule would" in caplog.text


def test_mlflows_scoring_server_answers_the_documented_request(train, command):
    import mlflow.pyfunc
    from mlflow.pyfunc.scoring_server import invocations

    train("low", "job")
    request = json.dumps({"dataframe_records": [{"smiles": "CO"}, {"smiles": "c1ccccc1"}]})
    answer = invocations(request, "application/json", mlflow.pyfunc.load_model("job/model"), None)
    first, _ = json.loads(answer.response)["predictions"]
    assert first["prediction"] == pytest.approx(first_prediction(command, "job"))


def test_predict_ends_each_line_once_on_windows(monkeypatch, tmp_path):
    pipe = io.TextIOWrapper(io.BytesIO(), "cp1252", newline="\r\n", write_through=True)
    monkeypatch.setattr(sys, "stdout", pipe)
    monkeypatch.setattr("os.linesep", "\r\n")
    for file in (None, tmp_path / "out.csv"):
        predict._write_csv(pd.DataFrame({"prediction": ["≤5"]}), file)
    assert pipe.buffer.getvalue() == file.read_bytes() == "prediction\r\n≤5\r\n".encode()
