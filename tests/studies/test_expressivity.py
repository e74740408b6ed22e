import networkx as nx
import numpy as np
import pytest
import torch

from gntk_bench import Architecture, gntk, load_graphs
from gntk_bench.comparison.settings import compose, options_of
from gntk_bench.comparison.targets import architecture
from gntk_bench.data.pairs import PAIRS, PairSource
from gntk_bench.evaluation.log import RunLog
from gntk_bench.methods.baselines.wl import WLSubtree
from gntk_bench.methods.classifiers import SVM
from gntk_bench.methods.kernel_method import KernelOptions
from gntk_bench.refinement import folklore_colours
from gntk_bench.studies.expressivity import Expressivity
from gntk_bench.studies.inspection import wl_groups
from tests.samples import assert_same_gram, graph, shuffle_nodes


def together(groups):
    sizes = np.unique(groups, return_counts=True)[1]
    return (sizes * (sizes - 1) // 2).sum()


@pytest.fixture(scope="module")
def graph8c(shared):
    return load_graphs(shared / "data/other/graph8c.g6")


def test_the_tests_leave_the_known_pairs_together(graph8c, shared):
    regular = load_graphs(shared / "data/other/sr251256.g6")
    assert [together(wl_groups(graphs)) for graphs in (graph8c, regular)] == [312, 105]
    assert [together(folklore_colours(graphs)) for graphs in (graph8c, regular)] == [0, 105]


@pytest.mark.parametrize("name", options_of("arch"))
def test_no_gntk_separates_a_pair_that_wl_leaves_together(graph8c, name):
    """The two of a pair go through separate calls, so that they cannot be merged beforehand."""
    arch = architecture(**compose({"arch": name})["arch"])
    groups = wl_groups(graph8c)
    leaders = np.unique(groups, return_index=True)[1][groups]
    others = np.flatnonzero(leaders != np.arange(len(groups)))
    probes = graph8c[np.r_[others[::8], leaders[others[::8]], :11000:500]]
    first, second = (gntk(graph8c[side], probes, arch=arch) for side in (others, leaders[others]))
    assert_same_gram(first, second)
    assert not torch.allclose(first[0], first[-1], rtol=1e-3)


def test_a_six_cycle_and_two_triangles_get_equal_gntk_rows():
    graphs, arch = PairSource().load().graphs, Architecture(blocks=3, bias_std=1)
    cycle, triangles = np.flatnonzero(graphs.columns["pair"] == "6-cycle, two triangles")
    assert_same_gram(*(gntk(graphs[k], graphs, arch=arch) for k in (cycle, triangles)), 1e-12)


def test_no_generated_pair_is_isomorphic():
    assert not any(nx.is_isomorphic(first, second) for first, second, _ in PAIRS.values())


def test_isomorphic_graphs_do_not_count_as_pairs():
    cycle = graph([(k, (k + 1) % 6) for k in range(6)], np.ones((6, 1)))
    triangles = graph([(0, 1), (1, 2), (0, 2), (3, 4), (4, 5), (3, 5)], np.ones((6, 1)))
    graphs = load_graphs(
        [cycle, shuffle_nodes(cycle, 0), triangles, graph([(0, 1)], np.ones((2, 1)))]
    )
    study = Expressivity(WLSubtree([2], KernelOptions(SVM())), seed=0, tolerance=1e-9)
    assert study.run(graphs, RunLog(torch.device("cpu"))).metrics == {
        **{"pairs": 5, "together": 2, "wl1": 2, "folklore_wl2": 0},
        **{"beyond_wl1": 0, "copies_split": 0},
    }
