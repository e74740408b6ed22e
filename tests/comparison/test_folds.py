import gzip
import json
from dataclasses import astuple

import numpy as np
import pandas as pd
import pytest

from gntk_bench import load_graphs
from gntk_bench.comparison.folds import SplitOptions
from gntk_bench.comparison.job import build_job
from gntk_bench.comparison.loading import load
from gntk_bench.comparison.settings import compose
from gntk_bench.comparison.targets import construct
from gntk_bench.data.dataset import Dataset
from gntk_bench.errors import InputError
from gntk_bench.evaluation.evaluator import Evaluator
from gntk_bench.evaluation.protocols import Nested
from gntk_bench.evaluation.tasks import TaskOptions

RINGS = ["C1CC1", "C1CCC1", "C1CCCC1", "c1ccccc1", "c1ccncc1", "C1CCOC1"]
ROLES = ["train", "Train", "valid", "test"]


@pytest.fixture
def molecules(tmp_path):
    """24 usable rows after one bad one: four molecules on each scaffold."""
    rows = [
        f"{'C' * (k + 1)}{ring},{k % 2},lab{r % 3},{ROLES[k]},{r % 2}"
        for r, ring in enumerate(RINGS)
        for k in range(4)
    ]
    (tmp_path / "m.csv").write_text("\n".join(["smiles,y,lab,role,half", "X,0,lab0,test,0", *rows]))
    return Dataset(load_graphs(tmp_path / "m.csv", skip_invalid=True))


def make(dataset, **options):
    task, targets = TaskOptions().resolve(dataset.graphs.labels)
    defaults = {"split": "auto", "folds": None, "repeats": 1, "groups": None, "file": None}
    return SplitOptions(**defaults | options).make(dataset, targets, task, seed=0)


def test_repeated_folds_are_stratified_and_differ(molecules):
    folds = make(molecules, folds=3, repeats=2).folds
    assert [molecules.graphs.labels[fold.test].sum() for fold in folds] == [4] * 6
    assert np.bincount(np.concatenate([fold.test for fold in folds])).tolist() == [2] * 24
    assert folds[0].test.tolist() != folds[3].test.tolist()


@pytest.mark.parametrize(
    ("options", "groups"),
    [({"split": "scaffold"}, np.arange(24) // 4), ({"groups": "LAB"}, np.arange(24) // 4 % 3)],
)
def test_no_group_is_on_both_sides_of_an_outer_or_an_inner_split(molecules, options, groups):
    splits = make(molecules, folds=3, **options)
    task, targets = TaskOptions().resolve(molecules.graphs.labels)
    evaluator = Evaluator(
        learner=None, task=task, targets=targets, seed=0, log=None, groups=splits.groups
    )
    inner = [split for fold in splits.folds for split in Nested(2).inner(evaluator, fold, 0)]
    assert len(inner) == 6
    for fold in splits.folds + inner:
        assert not set(groups[fold.train]) & set(groups[fold.test])


def test_a_users_splits_count_input_rows(molecules, tmp_path):
    (fold,) = make(molecules, file="role").folds
    assert (fold.test.tolist(), fold.validation.tolist()) == (
        [*range(3, 24, 4)],
        [*range(2, 24, 4)],
    )
    assert len(fold.train) == 18
    assert [f.test[0] for f in make(molecules, file="half").folds] == [0, 4]
    (tmp_path / "f.txt").write_text("label,fold\n" + "0,1\n" * 5 + "0,2\n" * 20)
    assert make(molecules, file=str(tmp_path / "f.txt")).folds[0].test.tolist() == [0, 1, 2, 3]
    (tmp_path / "f.json").write_text('[{"test": [0, 1, 24]}]')
    (fold,) = make(molecules, file=str(tmp_path / "f.json")).folds
    assert (fold.test.tolist(), fold.train.tolist()) == ([0, 23], [*range(1, 23)])


@pytest.mark.parametrize(
    ("folds", "message"),
    [
        ([{"train": [1, 2], "test": [2]}], "listed twice"),
        ([{"test": [25]}], "positions from 0 to 24"),
        ([{"test": []}], "graphs to test"),
        ({"test": [1]}, "must be a list of folds"),
    ],
)
def test_a_bad_splits_file_is_refused(molecules, tmp_path, folds, message):
    (tmp_path / "f.json").write_text(json.dumps(folds))
    with pytest.raises(InputError, match=message):
        make(molecules, file=str(tmp_path / "f.json"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"folds": 13}, "class 0 has only 12 graphs for 13 folds"),
        ({"groups": "lab"}, "only 3 groups for 10 folds"),
        ({"split": "grouped"}, "go together"),
        ({"split": "errica"}, "needs dataset=nci1"),
    ],
)
def test_impossible_splits_are_refused(molecules, options, message):
    with pytest.raises(InputError, match=message):
        make(molecules, **options)


def test_published_and_erricas_folds_are_used_as_given(paper_set, shared, monkeypatch):
    monkeypatch.setenv("GNTK_BENCH_DATA", str(shared / "data"))
    dataset = paper_set("IMDBBINARY")
    assert [make(dataset, folds=n).kind for n in (None, 10, 5)] == [
        *["published"] * 2,
        "stratified",
    ]
    given = json.loads((shared / "data/errica/IMDB-BINARY_splits.json").read_text())
    for fold, theirs in zip(make(dataset, split="errica").folds, given, strict=True):
        assert fold.test.tolist() == sorted(theirs["test"])
        assert fold.validation.tolist() == sorted(theirs["model_selection"][0]["validation"])
        assert len(fold.train) == 900


def with_column(name, cells, labels=None):
    labels = labels or [k % 2 for k in range(len(cells))]
    return Dataset(load_graphs(pd.DataFrame({"smiles": "C", "y": labels, name: cells}), target="y"))


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("is_test", [False, False, True, False]),
        ("isTest", [0, 0, 1, 0]),
        ("holdout", ["no", "no", "Yes", "no"]),
        ("in train", [1.0, 1.0, 0.0, 1.0]),
        ("fold", [-1, -1, 0, -1]),
        ("fold", [*["\N{MINUS SIGN}1"] * 2, "0", "-1"]),
        ("part", ["tr", "tr", "te", "tr"]),
        ("set", ["Training set", "Training set", "Test set", "Training set"]),
    ],
)
def test_a_flag_is_one_hold_out(name, cells):
    (fold,) = make(with_column(name, cells), file=name).folds
    assert (fold.train.tolist(), fold.test.tolist()) == ([0, 1, 3], [2])


@pytest.mark.parametrize(("name", "cells"), [("split", [True, False]), ("is_external", [0, 1])])
def test_a_flag_that_names_no_role_is_refused(name, cells):
    with pytest.raises(InputError, match="call its column is_test"):
        make(with_column(name, cells), file=name)


def test_counts_that_are_taken_for_classes_get_the_advice_to_regress():
    with pytest.raises(InputError, match=r"task\.kind=regression"):
        make(with_column("id", range(12), labels=[1, 2, 3] * 4))


def test_a_split_that_goes_unused_is_pointed_out(molecules):
    assert "protocol.file=role uses it" in str(make(molecules, folds=2).notes[0])


def loaded(path, **settings):
    settings = compose({"dataset": "file", "dataset.path": str(path), "method": "wl"} | settings)
    return load(build_job(settings, construct("dataset", settings["dataset"])))


@pytest.fixture
def benchmark(tmp_path):
    """As TDC publishes one. Only the test graphs have nitrogen, and their columns are reordered."""
    rows = "".join(f"d{n},{'C' * n},{n / 2}\n" for n in range(1, 41))
    (tmp_path / "train_val.csv").write_text("Drug_ID,Drug,Y\n" + rows)
    (tmp_path / "test.csv").write_text("Y,Drug\n-1,N\n-2,NN\n-3,NNN\n")
    return tmp_path


def test_a_test_file_is_tested_on(benchmark):
    named = loaded(benchmark / "train_val.csv", **{"dataset.test": str(benchmark / "test.csv")})
    for data in (named, loaded(benchmark)):
        (fold,) = data.labels.splits.folds
        assert data.labels.targets[fold.test].tolist() == [-1, -2, -3]
        assert (len(fold.train), data.graphs.vocabulary) == (40, ("label=C", "label=N"))
        assert data.graphs[fold.test].adjacency.nnz == 6
    assert "in place of the input's own" in str(loaded(benchmark, **{"protocol.folds": 2}).caveats)


@pytest.mark.parametrize("seed", range(3))
def test_a_subsample_keeps_a_given_split_and_its_groups(benchmark, seed):
    data = loaded(benchmark, subsample=5, seed=seed)
    (fold,), targets = data.labels.splits.folds, data.labels.targets
    assert np.sign(targets[fold.test]).tolist() == [-1]
    assert np.sign(targets[fold.train]).tolist() == [1] * 4
    (benchmark / "g.txt").write_text("".join(f"{n % 4}\n" for n in range(1, 41)))
    grouped = {"protocol.groups": str(benchmark / "g.txt"), "protocol.folds": 2}
    data = loaded(benchmark / "train_val.csv", subsample=20, seed=seed, **grouped)
    assert data.labels.splits.groups.tolist() == (data.graphs.sizes % 4).astype(str).tolist()


def test_an_ogb_folder_brings_its_split(tmp_path):
    files = {
        "mapping/mol": "a,b,smiles,mol_id\n1,,C,m\n0,1,CC,n\n1,0,CCC,o\n0,0,CCCC,p\n",
        "split/scaffold/train": "3\n0\n",
        "split/scaffold/valid": "2\n",
        "split/scaffold/test": "1\n",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / f"{name}.csv.gz").write_bytes(gzip.compress(text.encode()))
    assert load_graphs(tmp_path).targets == ("a", "b")
    (fold,) = make(Dataset(load_graphs(tmp_path, target="a"))).folds
    assert [part.tolist() for part in astuple(fold)] == [[0, 2, 3], [1], [2]]


def test_text_among_numbers_is_a_class_if_the_task_says_so(tmp_path):
    (tmp_path / "m.csv").write_text("smiles,y\n" + "C,1\nN,2\nO,3+\n" * 10)
    with pytest.raises(InputError, match=r"line 4: the label '3\+' is text"):
        loaded(tmp_path / "m.csv")
    data = loaded(tmp_path / "m.csv", **{"task.kind": "classification"})
    assert data.labels.task.classes == ("1", "2", "3+")


def test_advice_is_no_part_of_the_key(tmp_path):
    (tmp_path / "m.csv").write_text("smiles,y,other\n" + "C,0,1\nN,1,1\n" * 10)
    guessed, named = (
        loaded(tmp_path / "m.csv"),
        loaded(tmp_path / "m.csv", **{"dataset.target": "y"}),
    )
    assert (len(guessed.caveats), len(named.caveats), guessed.key) == (1, 0, named.key)


@pytest.mark.parametrize(
    ("path", "settings", "sizes"),
    [
        ("ogbg_molfreesolv", {}, (577, 65)),
        ("admet_group.zip/admet_group/hia_hou", {}, (461, 117)),
        ("CHEMBL2835_Ki.csv", {"protocol.file": "split", "subsample": 100}, (79, 21)),
    ],
)
def test_benchmarks_are_read_as_published(shared, path, settings, sizes):
    (fold,) = loaded(shared / "data/molecules" / path, **settings).labels.splits.folds
    assert (len(fold.train), len(fold.test)) == sizes


def test_real_splits_that_were_once_misread(shared):
    def tested(name, settings):
        data = loaded(shared / "cases" / name, **settings)
        return [fold.test.tolist() for fold in data.labels.splits.folds]

    joins, file = shared / "cases/joins", "protocol.file"
    assert tested("joins/keyed.csv", {file: str(joins / "split_sorted.csv")}) == [
        [*range(0, 30, 5)]
    ]
    labels = {"dataset.labels": str(joins / "gml_one_NA.csv"), "dataset.skip_invalid": True}
    assert tested("joins/gml", labels | {file: str(joins / "gml_split.csv")}) == [[0, 1, 2]]
    assert len(tested("joins/istest.csv", {file: "is_test"})) == 1
    assert all(0 not in test for test in tested("joins/folds-1.csv", {file: "fold"}))
    scaffold = {"protocol.split": "scaffold", "protocol.folds": 3}
    assert tested("molecules/mapped.csv", scaffold) == tested("molecules/unmapped.csv", scaffold)
    with pytest.raises(InputError, match=r"task\.kind=regression"):
        tested("tables/count.csv", {})
