"""The contract that every back end keeps. Without a GPU, triton runs in its interpreter."""

import json
import subprocess
import sys
from dataclasses import replace
from functools import cache, partial
from importlib.util import find_spec
from itertools import product

import numpy as np
import pytest
import torch

from gntk_bench import Architecture, gntk
from gntk_bench.conversion.sets import as_graph_set
from gntk_bench.kernels.backends import select_backend
from gntk_bench.kernels.engine.passes import run_pass
from gntk_bench.propagation import neighbourhood_mean
from tests.kernels import quick_triton
from tests.samples import assert_same_gram, clique, graph, random_graphs, shuffle_nodes
from tests.transcription import transcribed_gram

GPU = torch.cuda.is_available()
PLACES = [("numba", "cpu"), ("torch", "cpu")]
PLACES += [("torch", "cuda"), ("triton", "cuda")] if GPU else [("triton", "cpu")]


def laplacian(graph, self_weight):
    return np.eye(graph.sizes[0]) - neighbourhood_mean(graph, self_weight).toarray()


ARCHITECTURES = [
    Architecture(blocks=1),
    Architecture(blocks=3, mlp_layers=2, jumping_knowledge=True),
    Architecture(blocks=4, aggregate="mean", pool="mean"),
    Architecture(blocks=2, mlp_layers=3, aggregate="symmetric", self_weight=1.5, bias_std=0.7),
    Architecture(blocks=3, aggregate=["self", "mean"], self_weight=0, jumping_knowledge=True),
    Architecture(blocks=2, aggregate=["sum", laplacian, "self"], bias_std=0.1),
    Architecture(blocks=1, mlp_layers=2, negative_slope=0.1),
    Architecture(blocks=3, aggregate="mean", bias_std=0.3, negative_slope=0.3),
]
DEEP = ARCHITECTURES[1]


@pytest.fixture(params=PLACES, ids="-".join)
def place(request, needs, monkeypatch):
    backend, device = request.param
    needs(find_spec(backend), f"{backend} is not installed")
    if request.param == ("triton", "cpu"):
        # The interpreter takes as long for a program of any size. One test keeps the real shapes.
        taller = {False: (32, 128, 2), True: (64, 128, 4)}
        monkeypatch.setattr("gntk_bench.kernels.backends.triton_backend._SHAPES", taller)
        quick_triton.hasten(monkeypatch)
    return {"backend": backend, "device": device}


@pytest.fixture
def kernel(place, two_threads):
    return partial(gntk, **place)


def test_matches_the_authors_program(kernel, shared, paper_set):
    lines = (shared / "reference/kernel_values.jsonl").read_text().splitlines()
    assert len(lines) == 56
    for case in map(json.loads, lines):
        graphs = paper_set(case.pop("dataset")).graphs[case.pop("graphs")]
        assert case.pop("features").startswith(graphs.vocabulary[0].partition("=")[0])
        expected = np.array(case.pop("gram"))
        np.testing.assert_allclose(kernel(graphs, arch=Architecture(**case)).cpu(), expected, 1e-6)


@cache
def small_case(arch, continuous):
    graphs = random_graphs(1, continuous=continuous)
    return graphs, transcribed_gram(graphs, graphs, arch)


@pytest.mark.xdist_group("transcribed")
@pytest.mark.parametrize("continuous", [False, True])
@pytest.mark.parametrize("arch", ARCHITECTURES)
def test_matches_the_transcription_of_section_3_2(kernel, arch, continuous):
    graphs, expected = small_case(arch, continuous)
    gram = kernel(graphs, arch=arch)
    assert gram.dtype == torch.float64
    assert_same_gram(gram, expected)


@pytest.mark.parametrize("tangent", [True, False])
@pytest.mark.parametrize("continuous", [False, True])  # continuous features have both signs
@pytest.mark.parametrize(("layers", "bias"), [(2, 0.0), (3, 0.0), (2, 0.5), (4, 0.0)])
def test_numba_takes_one_polynomial_for_a_block_only_where_it_holds(
    layers, bias, continuous, tangent
):
    rows, cols = random_graphs(7), random_graphs(8, continuous=continuous)
    arch = Architecture(blocks=1, mlp_layers=layers, bias_std=bias)
    sides = [as_graph_set(rows), as_graph_set(cols)]
    found = run_pass(sides, arch, select_backend("numba"), tangent=tangent).full()
    assert_same_gram(found, transcribed_gram(rows, cols, arch, tangent=tangent))


@pytest.mark.parametrize(("dtype", "tolerance"), [("float64", 1e-10), ("float32", 1e-4)])
def test_a_slope_of_one_gives_the_linear_networks_kernel(kernel, dtype, tolerance):
    """Each of its seven matrices adds the inner product of the pooled B^3 X."""
    graphs = as_graph_set(random_graphs(0, continuous=True))
    b = graphs.adjacency.toarray() + np.eye(graphs.offsets[-1])
    pooled = np.add.reduceat(b @ b @ b @ graphs.features.toarray(), graphs.offsets[:-1])
    arch = Architecture(blocks=3, mlp_layers=2, negative_slope=1)
    assert_same_gram(kernel(graphs, arch=arch, dtype=dtype), 7 * pooled @ pooled.T, tolerance)


@cache
def large_case(arch):
    rows, cols = random_graphs(2, (140, 3), True), random_graphs(3, (40, 7), True)
    return rows, cols, transcribed_gram(rows, cols, arch)


@pytest.mark.xdist_group("transcribed")
@pytest.mark.parametrize("arch", [replace(ARCHITECTURES[3], negative_slope=0.2), ARCHITECTURES[4]])
def test_graphs_too_large_for_one_panel_match_the_transcription(kernel, arch):
    rows, cols, expected = large_case(arch)
    assert_same_gram(kernel(rows, cols, arch=arch), expected)


@pytest.mark.parametrize("seed", range(3))
def test_node_order_and_graph_order_change_nothing(kernel, seed):
    graphs = random_graphs(seed, (3, 8, 8, 13, 20, 31, 1, 40))
    order = np.random.default_rng(seed).permutation(len(graphs))
    shuffled = [shuffle_nodes(graphs[i], seed) for i in order]
    assert_same_gram(kernel(shuffled, arch=DEEP), kernel(graphs, arch=DEEP)[order][:, order], 1e-9)


@pytest.mark.parametrize("seed", range(2))
def test_tile_size_changes_nothing(kernel, seed):
    graphs = random_graphs(seed, (24,) * 18, continuous=True)
    arch = replace(DEEP, blocks=2, mlp_layers=1)
    assert_same_gram(kernel(graphs, arch=arch, memory_gb=1e-3), gntk(graphs, arch=arch), 1e-9)


@pytest.mark.parametrize("blocks", [1, 3])
def test_a_graph_larger_than_the_budget_is_split_exactly(kernel, blocks):
    random = np.random.default_rng(0)
    ladder = [(v, v + step) for step in (1, 2) for v in range(60 - step) if random.random() < 0.8]
    graphs = [shuffle_nodes(graph(ladder, random.normal(size=(60, 3))), 0), clique(4)]
    arch = replace(DEEP, blocks=blocks, bias_std=0.3, aggregate="mean", pool="mean")
    workers = torch.get_num_threads() if kernel.keywords["backend"] == "numba" else 1
    small = partial(kernel, arch=arch, memory_gb=workers * 56 * 30**2 / 1e9)
    assert_same_gram(small(graphs), gntk(graphs, arch=arch), 1e-9)
    assert_same_gram(small(graphs[::-1], graphs), gntk(graphs[::-1], graphs, arch=arch), 1e-9)


@pytest.mark.parametrize("seed", range(3))
def test_a_cross_matrix_is_a_slice_of_the_square_one(kernel, seed):
    graphs = random_graphs(seed, (5, 35, 9, 2, 12, 9, 9), continuous=seed % 2)
    square = kernel(graphs, arch=DEEP)
    assert_same_gram(kernel(graphs[:2], graphs[1:], arch=DEEP), square[:2, 1:], 1e-9)


@pytest.mark.parametrize("seed", range(3))
def test_the_matrix_is_symmetric_and_positive_semi_definite(kernel, seed):
    graphs = random_graphs(seed, (1, 1, 2, 2, 2, 3, 3, 4, 6, 8) * 3, continuous=seed % 2)
    gram = kernel(graphs, arch=ARCHITECTURES[2 + seed])
    assert torch.equal(gram, gram.T)
    assert torch.linalg.eigvalsh(gram)[0] >= -1e-12 * gram.trace()


def test_one_pass_gives_every_depth_and_both_readouts(place):
    graphs = random_graphs(4)
    cuts = [
        replace(DEEP, blocks=b, jumping_knowledge=jk) for b in (1, 2, 3) for jk in (False, True)
    ]
    readouts = [cut.readout_depths for cut in cuts]
    stack = run_pass([as_graph_set(graphs)], DEEP, select_backend(*place.values()), readouts)
    for values, cut in zip(stack.values, cuts, strict=True):
        rows = stack.positions[0][cut.blocks]
        assert_same_gram(values[rows][:, rows], transcribed_gram(graphs, graphs, cut))


@pytest.mark.parametrize("sizes", [(5, 9), (70, 3)])
def test_the_nngp_kernel_matches_the_transcriptions_sigma(place, sizes):
    graphs, arch = random_graphs(6, sizes, continuous=True), ARCHITECTURES[3]
    engine, readouts = select_backend(*place.values()), [arch.readout_depths]
    stack = run_pass([as_graph_set(graphs)], arch, engine, readouts, tangent=False)
    assert_same_gram(stack.full(0), transcribed_gram(graphs, graphs, arch, tangent=False))


@pytest.mark.parametrize(("dtype", "tolerance"), [("float64", 1e-6), ("float32", 5e-3)])
def test_degenerate_graphs_give_finite_and_right_values(kernel, dtype, tolerance):
    isolated = graph([(0, 1)], np.eye(3))
    blank = graph([(0, 1), (1, 2)], np.zeros((3, 3)))
    arch = Architecture(blocks=14, mlp_layers=2, jumping_knowledge=True)
    graphs = [clique(20), clique(1), isolated, blank]
    gram = kernel(graphs, arch=arch, dtype=dtype).cpu()
    assert gram[0, 0] > torch.finfo(torch.float32).max
    assert not gram[3].any()
    # On a clique with one feature, every pair of nodes has correlation 1.
    on_clique = sum(400 * 400.0**b * (2 * b + 1) for b in range(15))
    assert gram[0, 0] == pytest.approx(on_clique, rel=tolerance)
    expected = transcribed_gram(graphs[1:], graphs[1:], arch)
    np.testing.assert_allclose(gram[1:, 1:], expected, rtol=tolerance)


def test_all_zero_features_give_a_zero_kernel(kernel):
    assert not kernel([graph([(0, 1)], np.zeros((2, 3)))], arch=DEEP).any()


@pytest.mark.skipif(not GPU, reason="needs a GPU")
@pytest.mark.parametrize("backend", ["torch", "triton"])
def test_no_tile_waits_for_the_gpu(backend, monkeypatch):
    def strictly(work, tiles, *_):
        torch.cuda.set_sync_debug_mode("error")
        try:
            done.extend(map(work, tiles))
        finally:
            torch.cuda.set_sync_debug_mode("default")
        return done

    done = []
    monkeypatch.setattr("gntk_bench.kernels.engine.filling.map_in_threads", strictly)
    graphs = random_graphs(0, (200, 60, 30) * 20, continuous=True)
    gntk(graphs, arch=ARCHITECTURES[3], backend=backend, device="cuda", memory_gb=0.05)
    assert len(done) > 3


def test_triton_programs_compile_and_fit_in_shared_memory(needs, pytestconfig, monkeypatch):
    monkeypatch.delenv("TRITON_INTERPRET", raising=False)
    needs(find_spec("triton"), "triton is not installed")
    monkeypatch.setenv("DISABLE_PTXAS_OPT", "1")  # shared memory is laid out before that stage
    command = [sys.executable, "-m", "tests.kernels.compile_for_gpus"]
    done = subprocess.run(command, cwd=pytestconfig.rootpath, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    programs = [json.loads(line) for line in done.stdout.splitlines()]
    assert [p for p in programs if p["shared"] > p["limit"]] == []
    compiled = {(p["capability"], p["program"], p["dtype"]) for p in programs}
    assert compiled == set(product((75, 86, 90), ("on_chip", "streamed"), ("*fp32", "*fp64")))
    largest = {(p["capability"], p["dtype"]) for p in programs if p.get("M") == 64}
    assert largest == {(86, "*fp32"), (90, "*fp32"), (90, "*fp64")}


def test_triton_streams_what_a_small_shared_memory_cannot_hold(needs, monkeypatch):
    needs(find_spec("triton"), "triton is not installed")
    limit = "gntk_bench.kernels.backends.triton_backend.shared_memory"
    monkeypatch.setattr(limit, lambda device: 64 * 1024)
    graphs = random_graphs(0, (34, 3), continuous=True)
    arch = Architecture(blocks=2, aggregate=["self", "mean"], bias_std=0.3)
    place = {"backend": "triton", "device": PLACES[-1][1]}
    assert select_backend(*place.values()).on_chip_capacities == (32,)
    assert_same_gram(gntk(graphs, arch=arch, **place), gntk(graphs, arch=arch), 1e-9)


@pytest.mark.skipif(np.finfo(np.longdouble).eps > 1e-18, reason="needs extended precision")
def test_rounding_does_not_build_up_over_42_layers(kernel):
    graphs = as_graph_set([clique(9), *random_graphs(5, (6, 12))])
    arch = Architecture(blocks=14, mlp_layers=3)
    pi, starts = 4 * np.arctan(np.longdouble(1)), graphs.offsets[:-1]
    b = graphs.adjacency.toarray() + np.eye(graphs.offsets[-1], dtype=np.longdouble)
    sigma = theta = (graphs.features @ graphs.features.T).toarray()
    for layer in range(42):
        if layer % 3 == 0:
            sigma, theta = b @ sigma @ b.T, b @ theta @ b.T
        scale = np.sqrt(np.outer(sigma.diagonal(), sigma.diagonal()))
        angle = np.arccos((sigma / scale).clip(-1, 1))
        sigma = scale * (np.sin(angle) + (pi - angle) * np.cos(angle)) / pi
        theta = theta * (1 - angle / pi) + sigma
    expected = np.add.reduceat(np.add.reduceat(theta, starts), starts, axis=1)
    assert_same_gram(kernel(graphs, arch=arch), expected.astype(float), 2e-8)
