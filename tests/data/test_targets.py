"""Which columns are predicted, and what their cells mean."""

import pandas as pd
import pytest
import torch
from torch_geometric.data import Data

from gntk_bench import load_graphs
from gntk_bench.errors import InputError

ASSAYS = pd.DataFrame(
    {
        "mol_id": [11, 12, 13, 14],
        "compound": ["ethane", "methanol", "methylamine", "ethanol"],
        "smiles": ["CC", "CO", "CN", "CCO"],
        "toxic": ["1", "", "0", ""],
        "logS": ["-0.5", "2", "NA", ""],
        "taste": ["sweet", "sour", "sweet", ""],
        "Remarks": ["dried", "", "dried", ""],
        "part": ["train", "test", "train", "test"],
    }
)


def pyg(y, nodes=2, **fields):
    return Data(edge_index=torch.zeros(2, 0, dtype=int), num_nodes=nodes, y=y, **fields)


def test_several_targets_keep_their_gaps_and_their_own_types():
    graphs = load_graphs(ASSAYS, target="all", skip_invalid=True)
    assert graphs.targets == ("toxic", "logS", "taste")
    assert graphs.labels.tolist() == [[1, -0.5, "sweet"], [None, 2.0, "sour"], [0, None, "sweet"]]
    assert [type(label) for label in graphs.labels[0]] == [int, float, str]
    assert "the targets are toxic, logS, taste" in graphs.notes
    assert graphs[1].labels.shape == (1, 3)
    assert graphs.without_labels().targets is None


def test_a_row_with_no_target_at_all_is_invalid():
    with pytest.raises(InputError, match=r"1 of 4 rows.*row 3 \(no target\)"):
        load_graphs(ASSAYS, target=["logs", "toxic"])


def test_a_list_of_one_target_is_that_target():
    graphs = load_graphs(ASSAYS, target=["toxic"], skip_invalid=True)
    assert (graphs.targets, graphs.labels.tolist()) == (None, [1, 0])


def test_the_columns_of_y_are_several_targets_or_one_by_number():
    members = [pyg(torch.tensor([row])) for row in ([1.0, torch.nan, 0.5], [0.0, 3.0, 1.5])]
    assert load_graphs(members).labels.tolist() == [[1, None, 0.5], [0, 3, 1.5]]
    assert load_graphs(members, target=2).labels.tolist() == [0.5, 1.5]
    assert load_graphs(members, target=[2, 0]).targets == ("2", "0")
    assert load_graphs([pyg(torch.tensor([0, 1]))] * 2).labels is None  # one for each node


def test_the_columns_of_tu_graph_attributes_are_targets(tmp_path):
    parts = {"A": "1, 2\n", "graph_indicator": "1\n1\n2\n", "graph_attributes": "1.5, 7\n2.5, nan"}
    for name, text in parts.items():
        (tmp_path / f"S_{name}.txt").write_text(text)
    assert load_graphs(tmp_path).labels.tolist() == [[1.5, 7], [2.5, None]]
    assert load_graphs(tmp_path, target=0).labels.tolist() == [1.5, 2.5]


def test_tox21_has_twelve_targets(shared):
    frame = pd.read_csv(shared / "data/molecules/tox21.csv", nrows=200)
    graphs = load_graphs(frame, target="all")
    assert graphs.targets == tuple(frame.columns[:12])
    assert (pd.isna(graphs.labels) == frame.iloc[:, :12].isna()).all(axis=None)


def labels_of(words, **options):
    return load_graphs(["C"] * len(words), labels=words, **options).labels.tolist()


@pytest.mark.parametrize(
    ("words", "numbers"),
    [
        (["0", "n.d.", "1", "n.d.", "n.d."], [0, 1]),
        ([">50", ">50", "<1", "20"], [20]),
        (["12", "inactive", "7"], [12, 7]),
        (["1", "unclear", "0", "untested", "unclear"], [1, 0]),
    ],
)
def test_text_among_numbers_is_refused_left_out_or_a_class(words, numbers):
    with pytest.raises(InputError, match=r"among numbers.*task\.kind=classification.*skip_invalid"):
        labels_of(words)
    assert labels_of(words, skip_invalid=True) == numbers
    assert labels_of(words, verbatim_labels=True) == words


def test_text_in_one_of_several_targets_becomes_a_gap():
    frame = pd.DataFrame({"smiles": ["C", "N", "O"], "a": ["1", "ND", "2"], "b": [5, 6, 7]})
    graphs = load_graphs(frame, target="all", skip_invalid=True)
    assert graphs.labels.tolist() == [[1, 5], [None, 6], [2, 7]]
    assert "1 labels are left out: the data frame, row 1 ('ND' is not a number)" in graphs.notes


def test_a_number_among_classes_is_pointed_out_and_codes_stay_text():
    with pytest.warns(UserWarning, match="item 1: 3 is taken for a class"):
        assert labels_of(["low", "3", "high"]) == ["low", "3", "high"]
    assert labels_of(["007", "7"]) == ["007", "7"]
    assert labels_of(["01.5", "\N{EN DASH}2"]) == [1.5, -2]


def test_quantities_with_units_are_not_classes():
    with pytest.raises(InputError, match="write them as plain numbers"):
        labels_of(["12%", "7.5%", "80%"])
    assert labels_of(["≤5", ">5", ">5"]) == ["≤5", ">5", ">5"]


@pytest.mark.parametrize(
    "words", [["1,234.5", "2.5"], ["1.234,5", "2,5"], ["1\xa0234,5", "2,5"], ["1'234.5", "2.5"]]
)
def test_thousands_are_read_where_they_can_be_nothing_else(words):
    assert labels_of(words) == [1234.5, 2.5]


def test_classes_that_differ_in_case_are_merged_with_a_warning():
    with pytest.warns(UserWarning, match="merged: Active as active"):
        assert labels_of(["Active", "active", "no", "active"]) == ["active"] * 2 + ["no", "active"]
    with pytest.warns(UserWarning, match="merged"):
        assert labels_of(["a b", "a\xa0b", "A  b", "a b"]) == ["a b"] * 4
    assert labels_of(["Co", "CO"], verbatim_labels=True) == ["Co", "CO"]


@pytest.mark.parametrize(
    "text",
    [
        ",smiles\n4,C\n0,N\n",
        "Unnamed: 0,smiles\n0,C\n1,N\n",
        "X,smiles\n1,C\n2,N\n3,O\n",
        "Unnamed: 0.1,smiles\n4,C\n0,N\n",
        '"smiles"\t"id"\n"1"\t"C"\t7\n"2"\t"N"\t9\n',
        "smiles,ID\nC,17\nN,3\n",
        "smiles,part\nC,train\nN,test\n",
    ],
)
def test_an_index_an_id_or_a_split_is_no_target(tmp_path, text):
    (tmp_path / "m.csv").write_text(text)
    assert load_graphs(tmp_path / "m.csv").labels is None


def test_a_target_taken_for_its_name_has_its_rivals_named():
    frame = ASSAYS[:1].rename(columns={"toxic": "class"})[["mol_id", "smiles", "class", "logS"]]
    with pytest.warns(UserWarning, match="class was taken .* could have been logS: choose"):
        load_graphs(frame)


def test_a_name_with_a_comma_gets_the_quoting_that_works():
    frame = pd.DataFrame({"smiles": ["C"], "logS, measured": [1]})
    with pytest.raises(InputError, match=r"\"dataset\.target='logS, measured'\""):
        load_graphs(frame, target="logS")


def test_a_pyg_target_may_have_another_name():
    members = [pyg(None, energy=torch.tensor([e])) for e in (0.5, 1.5)]
    assert load_graphs(members, target="energy").labels.tolist() == [0.5, 1.5]
