"""One graph reads the same from every format, and bad input is named."""

import json
import warnings

import numpy as np
import pytest

from gntk_bench import compare, load_graphs
from gntk_bench.errors import InputError
from gntk_bench.examples import TEST, TRAIN, UNUSED, VALIDATION
from tests.one_graph.made import as_tables, communities, write

DATA = communities()
NODES = "id,x,label\nann,1,a\nbo,2,b\ncy,3,a\ndi,4,b\n"
EDGES = "source,target\nann,bo\nbo,cy\n"


def read(folder, edges=EDGES, nodes=NODES, **options):
    (folder / "e.csv").write_text(edges)
    (folder / "n.csv").write_text(nodes or "")
    with warnings.catch_warnings(action="ignore"):
        return load_graphs(folder / "e.csv", nodes=nodes and folder / "n.csv", **options)


def assert_same(found, expected):
    np.testing.assert_allclose(found.features.toarray(), expected.features.toarray())
    assert (found.adjacency != expected.adjacency).nnz == 0
    assert found.labels.tolist() == expected.labels.tolist()
    assert np.array_equal(found.roles, expected.roles)


def test_pyg_npz_and_tables_agree(tmp_path):
    expected = load_graphs(DATA)
    assert (len(expected), expected.features.shape[1]) == (90, 3)
    assert np.array_equal(expected.roles[:, 0] == TEST, DATA.test_mask)
    masks = {f"{name}_masks": DATA[f"{name}_mask"][None] for name in ("train", "val", "test")}
    arrays = {"node_features": DATA.x, "node_labels": DATA.y, "edges": DATA.edge_index.T}
    np.savez(tmp_path / "g.npz", **arrays, **masks)
    assert_same(load_graphs(tmp_path / "g.npz"), expected)
    edges, nodes = as_tables(DATA)
    folder = write(tmp_path / "g", edges.sample(frac=1, random_state=0), nodes)
    assert_same(load_graphs(folder, level="node"), expected)
    assert_same(load_graphs([DATA], level="node"), expected)


@pytest.mark.parametrize(
    "edges",
    [
        "ann,bo\nbo,cy\n",
        "who;whom\nann;bo\ncy;bo\n",
        "# friends\n# FromNodeId\tToNodeId\nann\tbo\nbo\tcy\n",
        ",id1,id2\n0,ann,bo\n1,bo,cy\n",
        "ann bo\nbo cy\nbo ann\n",
    ],
)
def test_an_edge_table_may_be_written_in_many_ways(tmp_path, edges):
    assert_same(read(tmp_path, edges), read(tmp_path))


def test_without_a_table_of_nodes_a_first_row_of_names_is_not_lost(tmp_path):
    assert read(tmp_path, "ann,bo\nbo,cy\n", None, level="link").adjacency.nnz == 4
    with pytest.raises(InputError, match=r"first row \(ann, bo\) could be names of columns"):
        read(tmp_path, "ann,bo\ncy,di\n", None, level="link")


def test_a_table_of_nodes_without_a_header_ends_in_its_labels(tmp_path):
    found = read(tmp_path, "35\t7\n", "7\t0\t1\tTheory\n35\t1\t0\tNeural_Networks\n")
    assert (found.labels.tolist(), found.features.shape) == (["Theory", "Neural_Networks"], (2, 2))


def test_neither_the_target_nor_the_split_is_a_feature(tmp_path):
    nodes = "id,x,rank,train_mask,test_mask\n1,5,0,1,0\n2.0,6,1,0,1\n3,7,,0,0\n"
    found = read(tmp_path, "1,2\n2,3\n", nodes, target="rank")
    assert found.vocabulary == ("attribute x",)
    assert (found.labels.tolist(), found.roles[:, 0].tolist()) == (
        [0, 1, None],
        [TRAIN, TEST, UNUSED],
    )
    assert read(tmp_path, level="link", nodes="id,x,y\nann,1,0\nbo,2,1\ncy,3,0\n").vocabulary == (
        "attribute x",
    )


def test_an_edge_that_is_listed_twice_is_scored_once(tmp_path):
    edges = "source,target,sign\nann,bo,1\nbo,ann,1\nbo,cy,-1\ncy,di,\n"
    assert read(tmp_path, edges, level="edge").labels.tolist() == [1, None, -1, None]
    assert read(tmp_path, edges, level="edge", directed=True).labels.tolist() == [1, 1, -1, None]
    with pytest.raises(InputError, match=r"e.csv, line 3: .* another label at .*line 2.*directed"):
        read(tmp_path, edges.replace("ann,1", "ann,-1"), level="edge")


@pytest.mark.parametrize(
    ("edges", "nodes", "cause"),
    [
        (EDGES + "cy,zed\n", NODES, r"e.csv, line 4: .*n.csv has no node 'zed'"),
        (EDGES + "cy,\n", NODES, r"e.csv, line 4: the edge lacks an end"),
        (EDGES, NODES + "bo,5,a\n", r"n.csv, line 6: the id 'bo' is repeated from line 3"),
        (EDGES, NODES + "ed,,a\n", r"n.csv, line 6, column x: '' is not a finite number"),
        (
            EDGES,
            "id,y,train,test\nann,0,1,0\nbo,1,true,yes\ncy,0,0,1\n",
            r"n.csv, line 3: the train and test masks overlap",
        ),
        (EDGES, "id,p,q\nann,0,1\nbo,1,1\ncy,0,0\n", r"n.csv: choose what to predict .*: p, q"),
    ],
)
def test_bad_tables_get_the_file_the_line_and_the_cause(tmp_path, edges, nodes, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, edges, nodes)


def test_a_class_with_one_node_is_named_with_its_line(tmp_path):
    with pytest.raises(InputError, match=r"n.csv, line 7: the class 'c' has only this one"):
        compare(read(tmp_path, nodes=NODES + "ed,5,\nflo,6,c\n"), ["constant"], folds=2)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"edges": np.array([[0, 1], [1, 3], [0, 2]])}, "g.npz, edge 1: there is no node 3"),
        ({"train_mask": [1, 1, 0], "test_mask": [0, 1, 1]}, "g.npz, node 1: .* masks overlap"),
        ({"x": [[0], [np.nan], [1]]}, "g.npz, node 1: x holds NaN"),
        ({"y": np.array([{}, 1, 2], dtype=object)}, "never pickles"),
    ],
)
def test_bad_arrays_are_named_and_nothing_is_unpickled(tmp_path, change, cause):
    np.savez(tmp_path / "g.npz", **{"x": np.eye(3), "edges": [[0, 1]], "y": [0, 1, 0]} | change)
    with pytest.raises(InputError, match=cause):
        load_graphs(tmp_path / "g.npz")


def test_features_in_json_must_cover_the_nodes(tmp_path):
    (tmp_path / "edges.csv").write_text(EDGES)
    (tmp_path / "features.json").write_text(json.dumps({"bo": [2], "ann": [0, 2], "cy": []}))
    found = load_graphs(tmp_path, level="link")
    assert dict(zip(found.ids, found.features.sum(axis=1), strict=True)) == {
        "bo": 1,
        "cy": 0,
        "ann": 2,
    }
    (tmp_path / "nodes.csv").write_text(NODES)
    with pytest.raises(InputError, match="no features for the node 'di'"):
        load_graphs(tmp_path, level="node")


def test_a_series_reads_the_past_and_is_split_by_time(tmp_path):
    rows = "".join(f"2024-01-{t + 1:02},{t},{100 + t}\n" for t in range(13))
    (tmp_path / "s.csv").write_text("date,7,9\n" + rows)
    options = {"series": tmp_path / "s.csv", "lags": 2, "horizon": 2}
    found = read(tmp_path, "7,9\n", None, **options)
    scale = found.origin.options["standardise"]
    lagged = found.features.toarray() * scale["deviations"] + scale["means"]
    np.testing.assert_allclose(lagged, found.labels[:, None] - [3, 2], atol=1e-9)
    assert found.roles[::2, 0].tolist() == [TRAIN] * 6 + [VALIDATION] * 2 + [TEST] * 2
    assert found.columns["time"][0] == "2024-01-04"
    ahead = read(tmp_path, "7,9\n", None, labels=False, **options)
    assert ahead.columns["time"][-1] == "2024-01-13 + 2"
    (tmp_path / "s.csv").write_text("date,7,9\n" + rows + "2024-01-02,0,0\n")
    with pytest.raises(InputError, match=r"s.csv, line 15: this time is not later"):
        read(tmp_path, "7,9\n", None, **options)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    ("path", "options", "examples", "features"),
    [
        ("nodes/chameleon", {"level": "node", "log_target": True}, 2277, 3132),
        ("nodes/chameleon_filtered.npz", {}, 890, 2325),
        ("edges/bitcoin_alpha.csv", {"level": "edge"}, 14124, 3783),
        ("temporal/los_adj.csv", {"series": "temporal/los_speed.csv"}, 2012 * 207, 4),
    ],
)
def test_published_files_are_read_whole(shared, monkeypatch, path, options, examples, features):
    monkeypatch.chdir(shared / "data")
    found = load_graphs(path, **options)
    assert (len(found), found.features.shape[1]) == (examples, features)
