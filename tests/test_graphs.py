import numpy as np
import pytest

from gntk_bench import load_graphs
from gntk_bench.conversion.sets import as_graph_set
from gntk_bench.graphs import GraphSet

SMILES = ["C", "X", "CC", "CCC", "X", "CCCC"]


@pytest.fixture
def graphs():
    return load_graphs(SMILES, labels=list("abcdef"), skip_invalid=True)


@pytest.mark.parametrize(
    "which", [-1, np.int64(1), slice(1, 3), slice(None, None, -2), [3, 0], [True, False] * 2]
)
def test_picked_graphs_are_rows_of_their_own(graphs, which):
    picked = graphs[which]
    assert picked.sizes.tolist() == np.atleast_1d(np.arange(1, 5)[which]).tolist()
    assert picked.labels.tolist() == np.atleast_1d(np.array(list("acdf"))[which]).tolist()
    assert picked.kept_rows.tolist() == [True] * len(picked)


def test_only_the_set_as_it_was_read_has_skipped_rows(graphs):
    assert graphs.kept_rows.tolist() == [smiles != "X" for smiles in SMILES]
    assert as_graph_set([graphs, graphs]).kept_rows.all()


def test_taking_one_graph_does_not_go_through_them_all(graphs, monkeypatch):
    monkeypatch.setattr(GraphSet, "sizes", property(pytest.fail))
    lengths, arange = [], np.arange
    monkeypatch.setattr(np, "arange", lambda n, **k: lengths.append(n) or arange(n, **k))
    assert graphs[0].offsets.tolist() == [0, 1]
    assert max(lengths) < len(graphs)
