import numpy as np
import pytest
import torch

from gntk_bench import Architecture, Recipe
from gntk_bench.conversion.sets import as_graph_set
from gntk_bench.data.erdos_renyi import ErdosRenyiSource
from gntk_bench.data.motifs import MotifSource
from gntk_bench.errors import InputError
from gntk_bench.evaluation.log import RunLog
from gntk_bench.methods.gnn import GNNMethod
from gntk_bench.methods.search import Search
from gntk_bench.studies.moments import Moments, moment
from tests.samples import graph

GRAPHS = ErdosRenyiSource(graphs=300, nodes=6, degree=2).load().graphs


def run(graphs, **changes):
    search = Search(Architecture(aggregate=["sum", "self"], self_weight=0), {})
    keys = {"orders": [2], "blocks": [1], "sizes": [16], "test_size": 50, "seeds": 1, "seed": 0}
    keys |= {"width": 8, "steps": 200, "learning_rate": 0.03}
    keys |= {"dense_width": 32, "dense_steps": 200, "dense_weight_decay": 0} | changes
    study = Moments(method=GNNMethod(search, Recipe(), {}), search=search, **keys)
    return study.run(graphs, RunLog(torch.device("cpu")))


def test_a_moment_counts_each_nodes_walks():
    star = as_graph_set([graph([(0, 1), (0, 2), (0, 3)], np.ones((5, 1)))])
    found = [moment(star, order).tolist() for order in (1, 2, 3)]
    assert found == [[3, 1, 1, 1, 0], [3, 3, 3, 3, 0], [9, 3, 3, 3, 0]]


def test_random_graphs_have_the_mean_degree_asked_for():
    assert (GRAPHS.adjacency != GRAPHS.adjacency.T).nnz == 0
    assert GRAPHS.adjacency.sum(axis=1).mean() == pytest.approx(2, abs=0.1)


def test_two_blocks_learn_the_second_moment_where_one_block_and_a_dense_network_do_not():
    found = run(GRAPHS)
    shallow, deep, dense = found.rows
    assert [row["blocks"] for row in found.rows] == [1, 2, None]
    assert deep["error"] < 1e-3 < 0.05 < shallow["error"]
    assert dense["train_error"] < 1e-3 < 0.2 < dense["error"]
    assert found.metrics == {"order_2.gnn_blocks": 2, "order_2.gnn_graphs": 16}


def test_the_dense_network_does_learn_from_enough_graphs():
    *_, dense = run(GRAPHS, orders=[1], sizes=[250], steps=1).rows
    assert dense["error"] < 0.02


def test_too_few_graphs_and_graphs_of_several_sizes_are_refused():
    with pytest.raises(InputError, match="need 66 graphs"):
        run(GRAPHS[:65])
    with pytest.raises(InputError, match="one size"):
        run(MotifSource(70).load().graphs)
