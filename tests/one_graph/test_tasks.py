"""Nodes, edges, links and series go through the one path: scored, kept from leaks, and saved."""

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.metrics import roc_auc_score

from gntk_bench import Autoencoder, compare, load_graphs
from gntk_bench.comparison.examples import with_hidden_links
from gntk_bench.errors import ImpossibleError, InputError
from gntk_bench.saved.storage import load_model, save_model
from tests.one_graph.made import QUICK, SIZE, as_tables, communities, diffusion, write

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
DATA = communities()
TWIN = {"recipe.epochs": 3, "recipe.width": 32}


def run(data, method, settings=None, **options):
    settings = (TWIN if method == "twin" else QUICK) | (settings or {})
    return compare(data, [method], settings=settings, **{"arch": "kipf"} | options)


def result(data, method, settings=None, **options):
    return run(data, method, settings, **options).results[method]


def reloaded(found, method, folder):
    save_model(found.models[method], folder / "model")
    return load_model(folder / "model")


@pytest.mark.parametrize(
    ("method", "settings"),
    [("gntk", {}), ("gntk", {"landmarks": 20}), ("nngp", {}), ("gnn", {}), ("twin", {})],
)
def test_nodes_are_classified_saved_and_predicted(tmp_path, method, settings):
    edges, nodes = as_tables(DATA)
    nodes["label"] = nodes["label"].astype("Int64").mask(np.arange(SIZE) >= 75)
    folder = write(tmp_path / "g", edges, nodes)
    found = run(folder, method, settings | {"save_model": True}, level="node")
    assert (found.results[method].data.graphs, found.results[method].data.level) == (75, "node")
    assert found.results[method].score > 0.85
    table = reloaded(found, method, tmp_path).predict(folder)
    assert table["id"].tolist() == nodes["id"].tolist()
    assert table["in_training"].tolist() == [True] * 75 + [False] * 15
    assert (table["prediction"] == DATA.y.numpy())[75:].mean() > 0.85


def test_the_mlp_ignores_edges_and_so_loses():
    found = compare(DATA, ["gntk", "mlp"], arch="kipf", settings=QUICK)
    bare = DATA.clone()
    bare.edge_index = bare.edge_index[:, :0]
    assert result(bare, "mlp").folds[0].predictions == found.results["mlp"].folds[0].predictions
    assert "gntk kipf leads" in found.verdict


def test_node_values_are_predicted_on_drawn_folds():
    data = DATA.clone()
    data.y = DATA.y + 0.1 * torch.rand(SIZE, generator=torch.Generator().manual_seed(0))
    found = result(data, "gntk", folds=3, classifier="ridge")
    assert found.metrics["r2"] > 0.7
    assert "the folds are drawn, in place of the input's own split" in found.notes


@pytest.mark.parametrize("method", ["gntk", "gnn", "twin"])
def test_the_labels_of_test_nodes_change_nothing(method):
    changed = DATA.clone()
    changed.y = torch.where(DATA.test_mask, (DATA.y + 1) % 3, DATA.y)
    (first,), (second,) = (
        result(data, method, {"task.metric": "roc_auc"}).folds for data in (DATA, changed)
    )
    assert (first.choice, first.scores) == (second.choice, second.scores)
    assert first.labels != second.labels


def test_no_model_is_fitted_on_the_validation_nodes():
    changed, only = DATA.clone(), {"classifier.count": 1, "protocol.scalings": ["cosine"]}
    changed.y = torch.where(DATA.val_mask, (DATA.y + 1) % 3, DATA.y)
    settings = only | {"task.metric": "roc_auc"}
    first, second = (result(data, "gntk", settings).folds[0] for data in (DATA, changed))
    assert first.scores == second.scores


@pytest.mark.parametrize("method", ["gntk", "gnn"])
@pytest.mark.parametrize("directed", [False, True])
def test_edges_are_classified_by_their_ends(tmp_path, method, directed):
    edges, nodes = as_tables(DATA)
    edges["kind"] = np.where((DATA.y[DATA.edge_index] == 0).all(dim=0), "first", "other")
    folder = write(tmp_path / "g", edges[::3] if directed else edges, nodes)
    found = run(folder, method, {"save_model": True}, level="edge", folds=2, directed=directed)
    assert found.results[method].metrics["balanced_accuracy"] > 0.9
    table = reloaded(found, method, tmp_path).predict(folder, pairs=[("n0", "n3"), ("n1", "n4")])
    assert table["prediction"].tolist() == ["first", "other"]


@pytest.mark.parametrize("directed", [False, True])
def test_hidden_links_leave_the_graph_in_both_directions_and_in_its_degrees(directed):
    whole = load_graphs(DATA, level="link", directed=directed, features=["attributes", "degrees"])
    left = with_hidden_links(whole, 0.2, seed=0)
    u, v = left.nodes.T
    assert np.array_equal(whole.adjacency[u, v], left.labels)
    assert not left.adjacency[u, v].any() and not left.adjacency[v, u].any()
    assert whole.adjacency.nnz - left.adjacency.nnz == len(left) == 2 * round(0.1 * DATA.num_edges)
    assert len({frozenset(pair) for pair in left.nodes.tolist()}) == len(left)
    degrees = np.array([int(name.removeprefix("degree=")) for name in left.vocabulary[3:]])
    assert np.array_equal(left.features[:, 3:] @ degrees, left.adjacency.sum(axis=1))


@pytest.mark.parametrize("method", ["gntk", "gnn", "gae"])
def test_links_are_predicted(tmp_path, method):
    settings = {"save_model": True, "task.hidden_links": 0.3}
    found = run(DATA, method, settings, level="link", folds=2)
    assert (found.results[method].metric, found.results[method].score > 0.72) == ("roc_auc", True)
    model = reloaded(found, method, tmp_path)
    inside, across = ([(k, k + step) for k in range(30)] for step in (3, 1))
    chances = model.predict(DATA, pairs=inside + across)["probability_1"]
    assert roc_auc_score([1] * 30 + [0] * 30, chances) > 0.8
    with pytest.raises(InputError, match="name the pairs"):
        model.predict(DATA)


@pytest.mark.parametrize("variational", [False, True])
def test_an_autoencoder_embeds_reconstructs_and_samples(variational):
    settings = {"save_model": True, "method.variational": variational}
    coder = Autoencoder(run(DATA, "gae", settings, level="link", folds=2).models["gae"], DATA)
    assert coder.embeddings.shape == (SIZE, 8)
    for edges in (coder.reconstruct(), coder.sample()):
        ends = edges.to_numpy().astype(int) % 3
        assert len(edges) == pytest.approx(DATA.num_edges / 2, rel=0.15)
        assert (ends[:, 0] == ends[:, 1]).mean() > 0.6  # a third, by chance
    assert coder.sample(1).equals(coder.sample(1)) and not coder.sample(1).equals(coder.sample(2))


def forecast(folder, values, method, settings=None):
    write(folder, diffusion()[0])
    values.to_csv(folder / "values.csv", index=False)
    settings = {"recipe.epochs": 4, "dataset.series": str(folder / "values.csv")} | (settings or {})
    return run(folder / "edges.csv", method, settings, arch="sage", classifier="ridge", lags=2)


SERIES = [("gntk", {}), ("gntk", {"landmarks": 30}), ("gnn", {}), ("stgnn", {})]


@pytest.mark.parametrize(("method", "settings"), SERIES)
def test_a_series_is_learnt_from_its_past_alone(tmp_path, method, settings):
    values = diffusion()[1]
    later = values.mask(np.broadcast_to(values.index.to_numpy()[:, None] > 75, values.shape), 0)
    first, second = (
        forecast(tmp_path, x, method, settings).results[method] for x in (values, later)
    )
    assert first.score < 0.8 * forecast(tmp_path, values, "last_value").results["last_value"].score
    assert first.folds[0].choice == second.folds[0].choice
    same = 4 * 6  # the test period starts at time 72, and these read nothing after 75
    ours, theirs = (found.folds[0].predictions for found in (first, second))
    assert ours[:same] == pytest.approx(theirs[:same], rel=1e-6)
    assert ours != pytest.approx(theirs, rel=1e-2)


@pytest.mark.parametrize("method", ["last_value", "gntk", "stgnn"])
def test_a_saved_model_forecasts_beyond_its_series(tmp_path, method):
    values = diffusion()[1]
    model = reloaded(forecast(tmp_path, values, method, {"save_model": True}), method, tmp_path)
    table = model.predict(tmp_path / "edges.csv", series=tmp_path / "values.csv")
    assert table["time"].iloc[-1] == "90 + 1"
    assert table["in_training"].tolist() == [True] * (len(table) - 6) + [False] * 6
    if method == "last_value":
        assert table["prediction"][-6:].tolist() == pytest.approx(values.iloc[-1].tolist())
    else:
        assert np.corrcoef(table["prediction"][:-6], values[2:].to_numpy().ravel())[0, 1] > 0.7


def test_what_cannot_go_together_is_refused(tmp_path):
    with pytest.raises(ImpossibleError, match="is for graph tasks, and this is a node task"):
        compare(DATA, ["wl"])
    with pytest.raises(ImpossibleError, match=r"takes task\.level=graph"):
        compare("motifs", ["gntk"], level="node")
    with pytest.raises(ImpossibleError, match="split by time"):
        forecast(tmp_path, pd.DataFrame(diffusion()[1]), "gntk", {"protocol.folds": 3})


def test_the_ready_made_sets_bring_their_levels_and_splits(shared, monkeypatch):
    monkeypatch.setenv("GNTK_BENCH_DATA", str(shared / "data"))
    cora, mines, cases = (
        result(name, "constant") for name in ("cora", "minesweeper", "chickenpox")
    )
    assert (cora.folds[0].test, cora.folds[0].train_size) == (list(range(1708, 2708)), 640)
    assert (len(mines.folds), mines.metric, len(mines.folds[0].test)) == (10, "roc_auc", 2500)
    assert (cases.data.splits, cases.score**2) == ("time", pytest.approx(1.01, abs=0.02))
