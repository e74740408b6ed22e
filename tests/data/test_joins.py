"""Two tables meet on their key, whatever the order of their rows."""

import networkx as nx
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rdkit import Chem

from gntk_bench import load_graphs
from gntk_bench.conversion.options import ReadOptions
from gntk_bench.data.partitions import read_partitions
from gntk_bench.errors import InputError

seeded = settings(derandomize=True, max_examples=40, deadline=None, database=None)
orders = st.permutations(range(7))

# A chain of n atoms has the label n / 4, and is tested if n is even. That of 3 has no label.
CHAINS = pd.DataFrame(
    {
        "id": [f"c{n}" for n in range(1, 8)],
        "CID": [900 - 7 * n for n in range(1, 8)],
        "compound": ["meth", "eth", "prop", "but", "pent", "hex", "hept"],
        "smiles": ["C" * n for n in range(1, 8)],
        "file": [f"chain{n}.gml" for n in range(1, 8)],
        "logS": [None if n == 3 else n / 4 for n in range(1, 8)],
        "split": ["train" if n % 2 else "test" for n in range(1, 8)],
    }
)


def assert_joined(graphs, split):
    assert sorted(graphs.sizes) == [1, 2, 4, 5, 6, 7]
    assert graphs.labels.tolist() == (graphs.sizes / 4).tolist()
    (fold,), _ = read_partitions(graphs, str(split), ReadOptions())
    assert sorted(graphs.sizes[fold["test"]]) == [2, 4, 6]


@seeded
@given(
    data=orders,
    labels=orders,
    split=orders,
    keys=st.lists(st.sampled_from(["id", "CID", "compound", "smiles"]), min_size=1, unique=True),
    spell=st.sampled_from([str, str.upper]),
)
def test_shuffling_any_table_changes_nothing(tmp_path_factory, data, labels, split, keys, spell):
    folder = tmp_path_factory.mktemp("join")
    CHAINS.loc[data, list(dict.fromkeys([*keys, "smiles"]))].to_csv(folder / "m.csv", index=False)
    for name, order in (("logS", labels), ("split", split)):
        table = CHAINS.loc[order, [*keys, name]].rename(columns=spell)
        table.to_csv(folder / f"{name}.csv", index=False)
    graphs = load_graphs(folder / "m.csv", labels=folder / "logS.csv", skip_invalid=True)
    assert_joined(graphs, folder / "split.csv")


@settings(seeded, max_examples=15)
@given(labels=orders, split=orders, header=st.booleans())
def test_graph_files_meet_shuffled_tables_when_one_is_skipped(
    tmp_path_factory, labels, split, header
):
    folder, other = (tmp_path_factory.mktemp("join") for _ in range(2))
    for n, name in enumerate(CHAINS["file"], start=1):
        nx.write_gml(nx.path_graph(n), folder / name)
    CHAINS.loc[labels, ["file", "logS"]].to_csv(folder / "labels.csv", index=False, header=header)
    CHAINS.loc[split, ["file", "split"]].to_csv(other / "s.csv", index=False, header=header)
    with pytest.warns(UserWarning, match="label is unused"):
        assert_joined(load_graphs(folder, skip_invalid=True), other / "s.csv")


@seeded
@given(data=orders, labels=orders, key=st.sampled_from(["id", "CID", "smiles"]))
def test_a_data_frame_or_a_series_of_labels_is_joined_too(data, labels, key):
    molecules, table = CHAINS.loc[data, ["id", "CID", "smiles"]], CHAINS.loc[labels, [key, "logS"]]
    for given_labels in (table, table.set_index(key)["logS"]):
        graphs = load_graphs(molecules, labels=given_labels, skip_invalid=True)
        assert graphs.labels.tolist() == (graphs.sizes / 4).tolist()


@pytest.fixture
def join(tmp_path):
    def labels_of(labels, data="id,smiles\na,C\nb,CC\nc,CCC\n", name="m.csv", **options):
        (tmp_path / name).write_text(data)
        (tmp_path / "l.csv").write_text(labels)
        return load_graphs(tmp_path / name, labels=tmp_path / "l.csv", **options).labels.tolist()

    return labels_of


@pytest.mark.parametrize(
    ("labels", "options"),
    [
        ("mol_id,y\nc,3\na,1\nb,2\n", {}),
        ("canonical_smiles,y\nCCC,3\nC,1\nCC,2\n", {}),
        (",id,y\n0,c,3\n1,a,1\n2,b,2\n", {}),
        ("id,y\nc,3\na,1\nb,2\na,1\n", {}),
        ("code,y\nc,3\na,1\nb,2\n", {"key": "code"}),
        ("c,3\na,1\nb,2\n", {}),
        ("id,y\nx,1\ny,2\nz,3\n", {"key": False}),
        ("id,smiles,y\nb,C,1\na,CC,2\nc,CCC,3\n", {"key": "smiles"}),
        ("1 2 3\n", {}),
        ("1,2,3", {}),
        ("[1, 2, 3]", {}),
        ("1;2;3;\n", {}),
        ("1,\n2,\n3,\n", {}),
    ],
)
def test_labels_reach_their_graphs(join, labels, options):
    assert join(labels, **options) == [1, 2, 3]


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ("id,y\nx,1\ny,2\nz,3\n", r"line 2: no graph has 'x'.*dataset\.key"),
        ("id,y\na,1\nb,2\nc,3\na,4\n", r"line 5: a is listed twice.*dataset\.key"),
        ("id,smiles,y\nb,C,1\na,CC,2\nc,CCC,3\n", r"belong to different graphs.*dataset\.key"),
        ("id,y\na,1\nc,3\n", r"no row for 1 of the graphs, such as b.*skip_invalid"),
        ("id\na\nb\nc\n", "no other column"),
    ],
)
def test_a_doubtful_join_is_refused(join, labels, message):
    with pytest.raises(InputError, match=message):
        join(labels)


@pytest.mark.parametrize(
    ("ids", "labels"),
    [
        ((1, 2, 3), "3,6\n1,4\n2,5\n"),
        ((70, 9, 31), "31,6\n70,4\n9,5\n"),
        ((70, 9, 31), "compound,y\n31,6\n70,4\n9,5\n"),
        ((1, 2, 3), ",y\n0,4\n1,5\n2,6\n"),
        ((0, 1, 2), ",y\n2,6\n0,4\n1,5\n"),
    ],
)
def test_ids_that_are_numbers_are_told_from_decimals_and_from_an_index(join, ids, labels):
    assert join(labels, "id,smiles\n{},C\n{},CC\n{},CCC\n".format(*ids)) == [4, 5, 6]


def test_a_lone_flag_is_known_by_its_name(tmp_path):
    (tmp_path / "s.csv").write_text("test_mask\nFALSE\nTRUE\nFALSE\n")
    (fold,), _ = read_partitions(load_graphs(["C"] * 3), str(tmp_path / "s.csv"), ReadOptions())
    assert fold["test"].tolist() == [1]


def test_rows_without_a_partner_are_reported(join):
    with pytest.warns(UserWarning, match="1 rows match no graph, such as .*line 3: q"):
        assert join("id,y\nc,3\nq,9\na,1\n", skip_invalid=True) == [1, 3]
    with pytest.warns(UserWarning, match="matched by position, since the graphs have no id"):
        assert join("id,y\nb,2\na,1\n", "smiles\nC\nCC\n") == [2, 1]


def test_repeated_molecules_keep_their_own_labels_if_the_tables_are_in_step(join):
    assert join("smiles,y\nC,1\nC,2\nCC,3\n", "smiles\nC\nC\nCC\n") == [1, 2, 3]


def test_sdf_records_are_joined_on_their_titles(join):
    block = Chem.MolToMolBlock(Chem.MolFromSmiles("C"))
    with pytest.warns(UserWarning, match="coordinates"):
        assert join("id,y\nb,2\na,1\n", f"a{block}$$$$\nb{block}$$$$\n", "m.sdf") == [1, 2]
