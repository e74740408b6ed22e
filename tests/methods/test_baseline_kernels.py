import math
from collections import Counter
from importlib.util import find_spec
from itertools import product

import numpy as np
import pytest
import torch
from scipy.sparse import csr_array

from gntk_bench import Architecture
from gntk_bench.conversion.sets import as_graph_set
from gntk_bench.errors import ImpossibleError
from gntk_bench.evaluation.log import RunLog
from gntk_bench.kernels.awl import WalkFrequencies
from gntk_bench.kernels.backends import select_backend
from gntk_bench.kernels.cache import KernelCache
from gntk_bench.kernels.retgk import return_probabilities
from gntk_bench.methods.baselines.awl import AnonymousWalks
from gntk_bench.methods.baselines.bag_of_nodes import BagOfNodes
from gntk_bench.methods.baselines.nngp import NNGP
from gntk_bench.methods.baselines.retgk import RetGK
from gntk_bench.methods.baselines.wl import WLSubtree
from gntk_bench.methods.baselines.wl_oa import WLOptimalAssignment
from gntk_bench.methods.classifiers import SVM
from gntk_bench.methods.gntk import GNTKMethod
from gntk_bench.methods.kernel_method import KernelOptions
from gntk_bench.methods.search import Search
from gntk_bench.networks.batches import Batcher
from gntk_bench.networks.gnn import GraphNetwork
from gntk_bench.networks.recipe import Recipe
from tests.samples import assert_same_gram, graph

OPTIONS = KernelOptions(SVM())
CPU = torch.device("cpu")
TINY = [
    graph([(0, 1)], np.eye(2)[[0, 1]]),
    graph([(0, 1), (1, 2)], np.eye(2)[[0, 0, 1]]),
    graph([(0, 1), (1, 2), (0, 2)], np.eye(2)[[0, 0, 0]]),
    graph([(0, 1), (1, 2), (0, 2), (2, 3)], np.eye(2)[[1, 0, 0, 1, 0]]),  # one node is isolated
]


def grams(method, graphs, log=None):
    gram_of = method.compute(as_graph_set(graphs), log or RunLog(CPU))
    return [gram_of(variant).full() for variant in range(len(getattr(method, "values", [None])))]


def neighbours(member, node):
    return [v for u, v in member.edge_index.T.tolist() if u == node]


@pytest.mark.parametrize("name", ["MUTAG", "IMDBBINARY"])
@pytest.mark.parametrize("ours", [WLSubtree, WLOptimalAssignment])
def test_the_wl_kernels_equal_grakels(paper_set, name, ours, needs):
    needs(find_spec("grakel"), "GraKeL is not installed")
    from benchmarks.wl import grakel_gram

    graphs = paper_set(name).graphs
    graphs = graphs if name == "MUTAG" else graphs[::8]  # GraKeL's time is quadratic
    heights = [3, 1] if name == "MUTAG" else [2]
    for height, found in zip(heights, grams(ours(heights, OPTIONS), graphs), strict=True):
        np.testing.assert_array_equal(found, grakel_gram(graphs, height, ours is not WLSubtree))


def test_return_probabilities_on_a_path_are_those_worked_out_on_paper():
    found = return_probabilities(as_graph_set([TINY[1]]).adjacency, 2)
    end, middle = [1 / 2, 1 / 4 + 1 / 6], [1 / 3, 1 / 9 + 2 / 6]
    np.testing.assert_allclose(found, [end, middle, end])


def retgk_by_loops(members, steps):
    def returns(member, home):
        chances, found = {home: 1.0}, []
        for _ in range(steps):
            following = Counter()
            for node, chance in chances.items():
                for step in (choices := [node, *neighbours(member, node)]):
                    following[step] += chance / len(choices)
            chances = following
            found.append(chances[home])
        return found

    nodes = [[(returns(m, v), m.x[v].tolist()) for v in range(m.num_nodes)] for m in members]
    everything = [point for member in nodes for point, _ in member]
    gaps = [math.dist(a, b) for a, b in product(everything, repeat=2)]
    width = np.median([gap for gap in gaps if gap > 1e-12])

    def mean(first, second):
        pairs = product(first, second)
        return np.mean([math.exp(-math.dist(a, b) / width) * (x == y) for (a, x), (b, y) in pairs])

    mmd = np.sqrt([[mean(g, g) + mean(h, h) - 2 * mean(g, h) for h in nodes] for g in nodes])
    return np.exp(-mmd / np.median(mmd[mmd > 0]))


@pytest.mark.parametrize(("exact_up_to", "tolerance"), [(100, 1e-9), (0, 0.01)])
def test_retgk_and_its_random_features_match_plain_loops(exact_up_to, tolerance):
    method = RetGK(4, [1], exact_up_to, 100_000, 0, OPTIONS)
    np.testing.assert_allclose(grams(method, TINY)[0], retgk_by_loops(TINY, 4), atol=tolerance)
    assert bool(method.kernel(0).caveats(as_graph_set(TINY))) == (exact_up_to == 0)


def test_retgk_refuses_a_directed_graph():
    one_way = graph([], np.eye(2))
    one_way.edge_index = torch.tensor([[0], [1]])
    with pytest.raises(ImpossibleError, match="undirected"):
        grams(RetGK(4, [1], 100, 1, 0, OPTIONS), [one_way])


def every_anonymous_walk(member, length):
    walks = {(node,): 1 / member.num_nodes for node in range(member.num_nodes)}
    for _ in range(length):
        walks = {
            (*walk, step): chance / len(steps)
            for walk, chance in walks.items()
            for steps in [neighbours(member, walk[-1]) or [walk[-1]]]
            for step in steps
        }
    patterns = Counter()
    for walk, chance in walks.items():
        patterns[tuple(map(list(dict.fromkeys(walk)).index, walk))] += chance
    return patterns


def test_anonymous_walks_match_an_enumeration_of_every_walk():
    exact = [every_anonymous_walk(member, 4) for member in TINY]
    patterns = sorted(set().union(*exact))
    expected = np.array([[found[pattern] for pattern in patterns] for found in exact])
    method = AnonymousWalks(4, 200_000, [2], 0, OPTIONS)
    sampled = method.kernel(0).kernel.distributions(as_graph_set(TINY)).toarray()
    np.testing.assert_allclose(sampled, expected, atol=0.005)  # 4.5 standard errors at most
    apart = np.linalg.norm(expected[:, None] - expected, axis=-1)
    width = 2 * np.median(apart[apart > 0])
    np.testing.assert_allclose(
        grams(method, TINY)[0], np.exp(-((apart / width) ** 2) / 2), atol=0.005
    )


def test_a_walk_follows_edges_by_their_weight():
    weighted = csr_array([[0, 1.0, 0], [1, 0, 3], [0, 3, 0]])
    walks = WalkFrequencies(1, 200_000, 0).walk(weighted, np.random.default_rng(0))
    assert (walks[1, walks[0] == 1] == 2).mean() == pytest.approx(3 / 4, abs=0.01)


def test_the_bag_of_nodes_sees_features_and_no_edges():
    members = [TINY[1], graph([], TINY[1].x), TINY[2]]
    (found,) = grams(BagOfNodes([1], OPTIONS), members)
    np.testing.assert_allclose(found[0], [1, 1, math.exp(-1 / 2)])


def nngp(arch, members):
    return grams(NNGP(Search(arch, {}), OPTIONS, select_backend()), members)[0]


def test_the_nngp_is_the_covariance_of_untrained_twins():
    arch, graphs = Architecture(jumping_knowledge=True), as_graph_set(TINY)
    batch = Batcher(graphs, arch, CPU, torch.float32)(np.arange(4))
    torch.manual_seed(0)
    with torch.no_grad():
        twins = (GraphNetwork(arch, Recipe(width=256), 2, 200, twin=True) for _ in range(150))
        outputs = torch.cat([twin(batch) for twin in twins], dim=1)
    assert_same_gram(outputs @ outputs.T / outputs.shape[1], nngp(arch, TINY), 0.06)


def test_kernels_share_one_cache_and_never_take_each_others_matrices(tmp_path):
    cache, search = KernelCache(tmp_path), Search(Architecture(), {})

    def methods():
        yield from (
            kind([2], OPTIONS, cache) for kind in (WLSubtree, WLOptimalAssignment, BagOfNodes)
        )
        yield from (AnonymousWalks(3, 50, [2], seed, OPTIONS, cache) for seed in (0, 1))
        yield from (RetGK(steps, [2], 100, 1, 0, OPTIONS, cache) for steps in (2, 3))
        yield from (kind(search, OPTIONS, select_backend(), cache) for kind in (GNTKMethod, NNGP))

    for first, second in zip(methods(), methods(), strict=True):
        logs = RunLog(CPU), RunLog(CPU)
        np.testing.assert_array_equal(grams(first, TINY, logs[0]), grams(second, TINY, logs[1]))
        assert [len(log.cached) for log in logs] == [0, 1]
