"""The steps before the recursion, which large sets share out among threads."""

import numpy as np
import pytest
import torch
from scipy.sparse import csr_array, random_array

from gntk_bench import Architecture, gntk, refinement, sparse, threads
from gntk_bench.conversion.sets import as_graph_set
from gntk_bench.kernels.engine.merging import Merger, merge_columns
from gntk_bench.kernels.engine.packing import pack
from tests.samples import assert_same_gram, random_graphs
from tests.transcription import transcribed_gram

ARCH = Architecture(blocks=3, aggregate=["mean", "self"], bias_std=0.2, jumping_knowledge=True)


@pytest.fixture
def as_if_large(monkeypatch):
    monkeypatch.setattr(threads, "_ROWS_WORTH_A_THREAD", 2)
    monkeypatch.setattr(refinement, "_CACHED", 16)


@pytest.mark.parametrize("level", ["graph", "node"])
def test_threads_change_no_bit_of_the_kernel(level, request):
    graphs = as_graph_set(random_graphs(0, (3, 8, 8, 13, 20, 31, 1, 40) * 3))
    with threads.using_threads(1):
        alone = gntk(graphs, arch=ARCH, level=level)
    request.getfixturevalue("as_if_large")
    with threads.using_threads(3):
        assert threads.workers_for(int(graphs.offsets[-1])) == 3
        assert torch.equal(gntk(graphs, arch=ARCH, level=level), alone)


def test_classes_come_in_the_order_of_groups_and_then_of_colours(as_if_large, two_threads):
    random = np.random.default_rng(0)
    offsets = sparse.offsets_of(random.integers(1, 30, 50))
    colours = random.choice(random.integers(2**64, size=4, dtype=np.uint64), offsets[-1])
    pairs = np.column_stack([sparse.owners_of(offsets).astype(np.uint64), colours])
    _, first, expected = np.unique(pairs, axis=0, return_index=True, return_inverse=True)
    members, classes = refinement.classes_within(colours, offsets)
    np.testing.assert_array_equal(classes, expected)
    np.testing.assert_array_equal(members, first)


def test_merging_columns_is_a_product(as_if_large, two_threads):
    random = np.random.default_rng(0)
    matrix = random_array((30, 20), density=0.2, format="csr", rng=random)
    rows, merger = random.integers(30, size=41), Merger(np.arange(20) % 3, random.random(20), 4)
    factor = csr_array((merger.weights, merger.targets, np.arange(21)), shape=(20, 4))
    merged, expected = merge_columns(matrix, rows, merger), matrix[rows] @ factor
    np.testing.assert_allclose(merged.toarray(), expected.toarray(), rtol=1e-14)
    assert merged.nnz == expected.nnz


def test_packing_keeps_the_order_that_stored_tiles_have():
    packing = pack(np.array([3, 9, 3, 5, 1, 1, 1, 5]), lambda size: max(size, 8), most_pieces=3)
    assert packing.order.tolist() == [1, 7, 2, 3, 0, 6, 5, 4]
    assert packing.first_piece.tolist() == [0, 1, 3, 5, 8]
    assert packing.capacities.tolist() == [9, 8, 8, 8]


def test_torch_without_mkl_carries_nothing_over_from_fresh_memory(monkeypatch):
    """Such a build multiplies what the result held by `beta`, even if that is zero."""

    def addmm(held, matrix, dense, *, beta, out):
        return out.copy_(beta * held + matrix @ dense)

    monkeypatch.setattr(torch, "addmm", addmm)
    monkeypatch.setattr(torch.Tensor, "new_empty", lambda t, *shape: t.new_full(shape, torch.nan))
    monkeypatch.setattr(sparse, "_CPU_OVERWRITES", False)
    graphs = random_graphs(1)
    found = gntk(graphs, arch=ARCH, backend="torch")
    assert_same_gram(found, transcribed_gram(graphs, graphs, ARCH))
