import json

import numpy as np
import pytest

from gntk_bench import load_graphs
from gntk_bench.comparison.folds import SplitOptions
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
