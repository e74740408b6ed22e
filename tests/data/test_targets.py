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
