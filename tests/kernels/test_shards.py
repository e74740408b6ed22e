import numpy as np
import pytest
import torch

from gntk_bench import Architecture
from gntk_bench.data.motifs import MotifSource
from gntk_bench.errors import InputError
from gntk_bench.kernels.backends import select_backend
from gntk_bench.kernels.cache import KernelCache
from gntk_bench.kernels.engine import filling, tiling
from gntk_bench.kernels.engine.passes import run_pass, run_shard
from gntk_bench.kernels.engine.tile_log import OptionalTileLog, TileLog
from gntk_bench.kernels.engine.tiling import Shard
from gntk_bench.methods.classifiers import SVM
from gntk_bench.methods.gntk import GNTKMethod
from gntk_bench.methods.kernel_method import KernelOptions
from gntk_bench.methods.search import Search
from tests.samples import assert_same_gram

ARCH = Architecture(blocks=3, jumping_knowledge=True)
SUMS = [ARCH.readout_depths]


@pytest.fixture(scope="module")
def graphs():
    return MotifSource(400).load().graphs


def shard(graphs, folder, index, count, backend="numba", memory_gb=None):
    engine = select_backend(backend, memory_gb=memory_gb)
    return run_shard(graphs, ARCH, engine, SUMS, TileLog(folder), Shard(index, count))


@pytest.mark.parametrize("backend", ["numba", "torch"])
def test_shards_with_unlike_budgets_merge_into_the_whole_matrix(
    graphs, tmp_path, backend, computed_tiles
):
    complete = [shard(graphs, tmp_path, k, 3, backend, gb) for k, gb in enumerate((0.01, 1, 4))]
    assert (complete, computed_tiles() > 3) == ([False, False, True], True)
    engine = select_backend(backend)
    merged = run_pass([graphs], ARCH, engine, SUMS, log=TileLog(tmp_path)).full(0)
    assert computed_tiles() == 0
    assert_same_gram(merged, run_pass([graphs], ARCH, engine, SUMS).full(0), 1e-12)


def test_shards_cost_the_same_on_graphs_of_very_different_sizes(paper_set, tmp_path, monkeypatch):
    loads = []

    def weigh(matrix, log, part):
        costs = [tiling.cost(tile, matrix.rows, matrix.cols) for tile in matrix.tiles]
        loads.append(sum(costs[number] for number in part.choose(costs)) / sum(costs))

    monkeypatch.setattr(filling.TiledMatrix, "fill_shard", weigh)
    for index in range(5):
        shard(paper_set("PROTEINS").graphs[:200], tmp_path, index, 5)
    np.testing.assert_allclose(loads, 1 / 5, rtol=0.02)


@pytest.mark.parametrize("damage", [lambda b: b[:-30], lambda b: b[:999] + b"\x07\x07" + b[1001:]])
def test_damaged_tiles_are_recomputed(graphs, tmp_path, damage, caplog):
    shard(graphs, tmp_path, 0, 2)
    (path,) = tmp_path.glob("*.npz")
    path.write_bytes(damage(path.read_bytes()))
    engine = select_backend()
    merged = run_pass([graphs], ARCH, engine, SUMS, log=TileLog(tmp_path)).full(0)
    assert "damaged" in caplog.text
    torch.testing.assert_close(merged, run_pass([graphs], ARCH, engine, SUMS).full(0))


def test_stored_limits_never_exceed_a_jobs_memory(tmp_path):
    large, small = tiling.Limits(900, 300), tiling.Limits(30, 20)
    TileLog(tmp_path).agree_on(large, budget=100)
    with pytest.raises(InputError, match="memory_gb"):
        TileLog(tmp_path).agree_on(small, budget=1)
    assert OptionalTileLog(tmp_path).agree_on(small, budget=1) == small


def test_a_shard_that_was_first_on_one_pass_and_last_on_another_merges(
    graphs, tmp_path, monkeypatch
):
    def method():
        search = Search(ARCH, {"mlp_layers": [1, 2]})
        return GNTKMethod(search, KernelOptions(SVM()), select_backend(), KernelCache(tmp_path))

    def overtaken(graphs, arch, *rest):
        if arch.mlp_layers == 2 and rest[3].index == 0:
            verdicts.append(method().prepare_shard(graphs, 1, 2))
        return run_shard(graphs, arch, *rest)

    verdicts = []
    monkeypatch.setattr("gntk_bench.methods.gntk_passes.run_shard", overtaken)
    verdicts.append(method().prepare_shard(graphs, 0, 2))
    assert verdicts == [False, True]


def test_a_shard_beyond_the_count_is_refused():
    with pytest.raises(InputError, match=r"below shard\.count"):
        Shard(2, 2)
