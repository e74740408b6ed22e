"""Every baseline learns: from real molecules, and from edges alone."""

import networkx as nx
import numpy as np
import pytest

from gntk_bench import Recipe, compare, load_graphs
from gntk_bench.config_folder import CONFIG_FOLDER

# These need molecules or one graph, or learn nothing.
TESTED_ELSEWHERE = ("constant", "morgan", "morgan_forest", "gae", "stgnn", "last_value")
BASELINES = [
    path.stem
    for path in sorted(CONFIG_FOLDER.glob("method/*.yaml"))
    if "baselines" in path.read_text() and path.stem not in TESTED_ELSEWHERE
]


def roc_auc(graphs, name, epochs):
    """Guessing gives 0.5."""
    settings = {"protocol.grid_size": 5, "task.metric": "roc_auc"}
    settings |= {"method.samples": 300} if name == "awl" else {}
    recipe = Recipe(width=16, epochs=epochs, steps_per_epoch=5, batch_size=12)
    found = compare(graphs, [name], folds=2, protocol="paper", recipe=recipe, settings=settings)
    return found.results[name].score


@pytest.mark.parametrize("name", BASELINES)
def test_each_baseline_learns_mutag(paper_set, name):
    assert roc_auc(paper_set("MUTAG").graphs[::2], name, epochs=5) > 0.8


@pytest.mark.parametrize("name", BASELINES)
def test_each_baseline_but_the_bag_tells_graphs_with_the_same_nodes_apart(name):
    """Two cliques, each of one label, against a ring that alternates them."""
    members = []
    for half in (4, 5, 6) * 4:
        cliques = nx.disjoint_union(nx.complete_graph(half), nx.complete_graph(half))
        ring = nx.cycle_graph(2 * half)
        nx.set_node_attributes(cliques, {v: v // half for v in cliques}, "atom")
        nx.set_node_attributes(ring, {v: v % 2 for v in ring}, "atom")
        members += [cliques, ring]
    score = roc_auc(load_graphs(members, labels=np.arange(24) % 2), name, epochs=4)
    assert score < 0.7 if name in ("bag_of_nodes", "mlp") else score > 0.95


def test_a_method_says_what_it_does_not_read():
    smiles, options = ["CC=O", "CCO", "CCC=O", "CCCO"] * 2, {"folds": 2, "protocol": "paper"}
    recipe = Recipe(width=8, dropout=0, epochs=1, steps_per_epoch=1)
    found = compare(smiles, ["retgk", "dgcnn"], labels=[1, 0] * 4, recipe=recipe, **options).results
    assert [note for x in found.values() for note in x.notes if "read" in note] == [
        "RetGK does not read edge labels",
        "DGCNN does not read recipe.width",
        "DGCNN does not read edge labels",
    ]
