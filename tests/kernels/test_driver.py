import os
import re
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
import torch
from torch_geometric.data import Batch, Data, InMemoryDataset

import gntk_bench
from gntk_bench import Architecture, gntk
from gntk_bench.conversion.sets import as_graph_set
from gntk_bench.errors import InputError
from gntk_bench.kernels.backends import select_backend
from gntk_bench.kernels.engine import tiling
from gntk_bench.kernels.engine.passes import run_pass
from gntk_bench.kernels.engine.pieces import compress, split_large
from gntk_bench.kernels.engine.tile_log import TileLog
from gntk_bench.readout import readout_of
from tests.samples import assert_same_gram, clique, graph, random_graphs
from tests.transcription import transcribed_gram

ARCH = Architecture(blocks=2, jumping_knowledge=True)


def ring(nodes, start=0):
    return [(start + v, start + (v + 1) % nodes) for v in range(nodes)]


def compressed(graphs, arch):
    return compress(graphs, arch, readout_of(graphs, arch))


def test_a_pyg_dataset_and_a_list_of_data_give_the_same_kernel():
    graphs = random_graphs(0)
    data = [Data(x=g.x.float(), edge_index=g.edge_index) for g in graphs]
    dataset = InMemoryDataset()
    dataset.data, dataset.slices = dataset.collate(data)
    for given in (data, dataset):
        assert_same_gram(gntk(given, arch=ARCH), transcribed_gram(graphs, graphs, ARCH))
    for single in (data[0], Batch.from_data_list(data)):
        with pytest.raises(InputError, match="list of Data"):
            gntk(single, arch=ARCH)


def test_repeated_edges_and_self_loops_add_no_weight():
    plain, noisy = graph(ring(4), np.eye(4)), graph([*ring(4), (0, 1), (2, 2)], np.eye(4))
    assert torch.equal(gntk([noisy], arch=ARCH), gntk([plain], arch=ARCH))


def test_messages_follow_a_directed_edge():
    member = graph([], np.eye(3))
    member.edge_index = torch.tensor([[0, 0], [1, 2]])
    assert_same_gram(gntk([member], arch=ARCH), transcribed_gram([member], [member], ARCH))


def test_a_users_rule_sees_one_graph_at_a_time():
    def over_size(graph, self_weight):
        return graph.adjacency / graph.sizes[0] + np.eye(graph.adjacency.shape[0])

    graphs, arch = random_graphs(0), Architecture(aggregate=over_size)
    assert_same_gram(gntk(graphs, arch=arch)[3:4, 3:4], gntk(graphs[3:4], arch=arch))


def test_graphs_that_refinement_cannot_tell_apart_are_computed_once():
    hexagon, triangles = (graph(e, np.ones((6, 1))) for e in (ring(6), ring(3) + ring(3, 3)))
    path = graph(ring(6)[:-1], np.ones((6, 1)))
    pieces, representatives = compressed(as_graph_set([hexagon, path, triangles]), ARCH)
    assert sorted(pieces.sizes) == [1, 3]
    assert representatives.tolist() == [[0, 0, 0], [0, 1, 0], [0, 1, 0]]


def test_imdb_binary_has_the_published_number_of_distinct_graphs_and_classes(paper_set):
    pieces, _ = compressed(paper_set("IMDBBINARY").graphs, Architecture(blocks=6))
    assert (len(pieces.sizes), pieces.sizes.sum()) == (537, 3595)


def test_no_piece_outgrows_the_limit_and_each_node_is_pooled_once():
    big = graph(ring(500), np.random.default_rng(0).normal(size=(500, 2)))
    pieces = split_large(compressed(as_graph_set([big]), ARCH)[0], limit=40, blocks=2)
    assert pieces.sizes.max() <= 40
    assert pieces.pooling.sum() == 500


@pytest.mark.parametrize("rule", ["sum", "mean", "symmetric"])
def test_splitting_the_graph_that_has_most_of_the_edges_keeps_each_weight_in_place(rule):
    chords = [(v, v + 2) for v in np.flatnonzero(np.random.default_rng(0).random(58) < 0.6)]
    graphs = [graph([*ring(60), *chords], np.ones((60, 1)))]
    arch = Architecture(blocks=3, aggregate=rule)
    split = gntk(graphs, arch=arch, backend="torch", memory_gb=56 * 25**2 / 1e9)
    assert_same_gram(split, gntk(graphs, arch=arch), 1e-9)


@pytest.mark.parametrize("blocks", [2, 3, 4])
def test_the_advised_memory_is_enough_for_a_scale_free_graph(tmp_path, blocks):
    arch, edges = Architecture(blocks=blocks), list(nx.barabasi_albert_graph(150, 1, seed=0).edges)
    graphs = as_graph_set([graph(edges, np.arange(150.0)[:, None])])

    def gram(memory_gb):
        backend = select_backend("torch", memory_gb=memory_gb)
        return run_pass([graphs], arch, backend, log=TileLog(tmp_path)).full()

    with pytest.raises(InputError, match="multiply memory_gb by") as refusal:
        gram(2e-6)
    factor, advised = map(float, re.search(r"by (\S+), to (\S+)", str(refusal.value)).groups())
    assert advised == pytest.approx(factor * 2e-6)
    with pytest.raises(InputError):
        gram(0.9 * advised)
    assert_same_gram(gram(advised), gntk(graphs, arch=arch, backend="torch"), 1e-9)


@pytest.mark.parametrize(
    ("graphs", "options", "message"),
    [
        ([], {}, "no graphs"),
        ([graph([], np.zeros((0, 3)))], {}, "graph 0 .*has no nodes"),
        ([clique(2), graph([], [[np.nan] * 3])], {}, "graph 1: x holds NaN"),
        ([graph([(0, 2)], np.eye(2))], {}, "an edge leaves nodes 0 to 1"),
        ([clique(2, 3), clique(2, 4)], {}, r"same width.*\[3, 4\]"),
        ([clique(2, 3)], {"others": [clique(2, 4)]}, r"same width.*\[3, 4\]"),
        ([graph([], [[1e200]])], {}, "overflows float64"),
        ([clique(2)], {"backend": "jax"}, "backend must be one of"),
        ([clique(2)], {"dtype": "float16"}, "dtype must be one of"),
        ([clique(2)], {"device": "cuda:99"}, "torch finds"),
        ([clique(2)], {"memory_gb": 0}, "memory_gb must be"),
        ([clique(2)], {"arch": Architecture(aggregate=["sum", "max"])}, "no closed-form kernel"),
        ([clique(2)], {"arch": Architecture(aggregate=lambda g, w: np.eye(5))}, "gave shape"),
        (random_graphs(0, [300], True), {"memory_gb": 1e-6}, "multiply memory_gb by"),
    ],
)
@pytest.mark.filterwarnings("ignore:overflow", "ignore:attribute 0 is about")
def test_bad_input_is_refused_with_its_cause(graphs, options, message):
    with pytest.raises(InputError, match=message):
        gntk(graphs, **{"arch": ARCH, **options})


@pytest.mark.parametrize(
    "fields",
    [
        *({"blocks": 0}, {"blocks": 2.5}, {"mlp_layers": 0}, {"pool": "max"}),
        *({"aggregate": "median"}, {"aggregate": []}, {"self_weight": -1}),
        *({"bias_std": float("nan")}, {"jumping_knowledge": "yes"}),
        *({"negative_slope": -0.1}, {"negative_slope": 1.5}),
    ],
)
def test_an_impossible_architecture_names_its_field(fields):
    with pytest.raises(InputError, match=f"arch.{next(iter(fields))}"):
        Architecture(**fields)


def test_a_request_that_cannot_fit_is_refused_with_its_size():
    many = as_graph_set([clique(1)])[np.zeros(10**6, dtype=int)]
    with pytest.raises(InputError, match=r"16,000\.0 GB.*block of rows"):
        gntk(many, arch=ARCH)


def test_tiles_count_towards_the_refusal(monkeypatch):
    monkeypatch.setattr(tiling, "free_memory", lambda device: 10**5)
    with pytest.raises(InputError, match="smaller memory_gb"):
        gntk(random_graphs(0, [200], continuous=True), arch=ARCH)


def test_auto_takes_numba_on_a_cpu_and_a_missing_back_end_is_an_error(monkeypatch):
    assert select_backend("auto", "cpu").name == "numba"
    monkeypatch.delenv("TRITON_INTERPRET", raising=False)
    with pytest.raises(InputError, match="needs a GPU" if find_spec("triton") else "needs triton"):
        select_backend("triton", "cpu")
    monkeypatch.setitem(sys.modules, "numba", None)
    with pytest.raises(InputError, match="needs numba"):
        select_backend("numba")


def test_the_kernel_needs_no_writable_folder_and_none_of_the_applications_libraries(tmp_path):
    """Files stand where Numba would make its folders, which stops even root."""
    package = tmp_path / "gntk_bench"
    shutil.copytree(Path(gntk_bench.__file__).parent, package, ignore=lambda *_: ["__pycache__"])
    blocked = package / "kernels/backends/__pycache__"
    blocked.touch()
    script = (
        "import sys; from gntk_bench import Architecture, gntk, load_graphs\n"
        "from gntk_bench.data.motifs import MotifSource\n"
        "print(gntk(MotifSource(3).load().graphs, arch=Architecture())[0, 0] > 0)\n"
        "from gntk_bench.kernels.backends.numba_loops import pool_tile as f\n"
        "print(f.stats.cache_path, {'hydra', 'mlflow', 'pytorch_lightning'} & set(sys.modules))"
    )
    homes = dict.fromkeys(("HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"), str(blocked))
    command = [sys.executable, "-c", script]
    output = subprocess.check_output(command, cwd=tmp_path, env=os.environ | homes, text=True)
    assert output.split() == ["tensor(True)", "None", "set()"]
