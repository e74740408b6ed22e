"""The matrices of several GNTKs, from as few passes as can be, through the cache."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from gntk_bench.errors import InputError
from gntk_bench.evaluation.log import RunLog
from gntk_bench.examples import Examples
from gntk_bench.fingerprints import fingerprint
from gntk_bench.graphs import GraphSet
from gntk_bench.kernels.cache import KernelCache
from gntk_bench.kernels.engine.passes import run_pass, run_shard, warm_up
from gntk_bench.kernels.engine.tile_log import OptionalTileLog, TileLog
from gntk_bench.kernels.engine.tiling import Shard
from gntk_bench.kernels.gntk import GNTK
from gntk_bench.kernels.gram import Gram, Grams
from gntk_bench.kernels.kernel import FORMULA_VERSION
from gntk_bench.methods.kernel_method import through_the_cache
from gntk_bench.notes import Note


class GNTKPasses:
    """Kernels that differ only in depth or jumping knowledge share one pass, of the deepest."""

    def __init__(self, kernels: Sequence[GNTK], cache: KernelCache | None, progress: bool) -> None:
        depths: dict[GNTK, int] = {}
        for kernel in kernels:
            depths[_shared(kernel)] = max(kernel.arch.blocks, depths.get(_shared(kernel), 0))
        self._passes = [replace(k, arch=replace(k.arch, blocks=d)) for k, d in depths.items()]
        self._cache, self._progress = cache, progress

    @property
    def matrices(self) -> int:
        return sum(kernel.arch.blocks + 1 for kernel in self._passes)

    def compute(self, graphs: GraphSet, log: RunLog) -> Callable[[GNTK], Gram]:
        if graphs.are_pairs and isinstance(graphs, Examples):
            return self._of_pairs(graphs, log)
        with log.stage("compile"):
            warm_up(self._passes[0].backend, self._passes[0].arch)
        with log.stage("kernel"):
            found = {_shared(k): self._each_depth(graphs, k, log) for k in self._passes}
        return lambda kernel: found[_shared(kernel)].sum(kernel.arch.readout_depths)

    def compute_shard(self, graphs: GraphSet, shard: Shard) -> bool:
        """Returns whether no other shard is missing."""
        cache = self._cache
        if cache is None:
            raise InputError("shards meet in the cache: set cache.enabled=true")

        def do_my_part(kernel: GNTK) -> bool:
            entry = _key(graphs, kernel), kernel.arch.blocks
            tiles = TileLog(cache.tiles(*entry))
            try:
                return cache.has(*entry) or run_shard(
                    graphs,
                    kernel.arch,
                    kernel.backend,
                    _depths(kernel),
                    tiles,
                    shard,
                    kernel.tangent,
                )
            except FileNotFoundError:  # another job has merged the tiles meanwhile
                if not cache.has(*entry):
                    raise
                return True

        warm_up(self._passes[0].backend, self._passes[0].arch)
        *earlier, last = self._passes
        unfinished = [kernel for kernel in earlier if not do_my_part(kernel)]
        # Other shards may have finished those since, and seen this one still at work.
        return do_my_part(last) and all(map(do_my_part, unfinished))

    def _of_pairs(self, pairs: Examples, log: RunLog) -> Callable[[GNTK], Gram]:
        kernels = [*self._passes, *(kernel.covariance for kernel in self._passes)]
        of_ends = GNTKPasses(kernels, self._cache, self._progress).compute(pairs.ends()[0], log)

        def gram_of(kernel: GNTK) -> Gram:
            with log.stage("kernel"):
                return kernel.gram_of_pairs(pairs, of_ends)

        return gram_of

    def _each_depth(self, graphs: GraphSet, kernel: GNTK, log: RunLog) -> Grams:
        key, blocks = _key(graphs, kernel) if self._cache else "", kernel.arch.blocks
        tiles = OptionalTileLog(self._cache.tiles(key, blocks)) if self._cache else None

        def compute() -> Grams:
            found = run_pass(
                [graphs],
                kernel.arch,
                kernel.backend,
                _depths(kernel),
                tangent=kernel.tangent,
                log=tiles,
                progress=self._progress,
            )
            if tiles and tiles.restored:
                for origin in tiles.restored:
                    log.add_earlier_work("kernel", origin)
                seconds = sum(origin["seconds"] for origin in tiles.restored)
                text = f"the kernel's time includes {seconds:.1f} s of earlier attempts or shards"
                log.note(Note("caveat", text))
            return Grams(np.asarray(found.values.cpu()), found.positions[0])

        return through_the_cache(self._cache, key, blocks, compute, log)


def _key(graphs: GraphSet, kernel: GNTK) -> str:
    arch, backend, kind = kernel.arch, kernel.backend, "gntk" if kernel.tangent else "nngp"
    how = [kind, FORMULA_VERSION, backend.name, backend.device.type, str(backend.dtype)]
    inputs = [graphs.offsets, graphs.features, *arch.propagation(graphs)]
    inputs += [graphs.nodes] if isinstance(graphs, Examples) else []
    leak = [float(arch.negative_slope)] if arch.negative_slope else []  # stored keys have none
    return fingerprint(*how, *inputs, arch.mlp_layers, float(arch.bias_std), arch.pool, *leak)


def _depths(kernel: GNTK) -> list[range]:
    return [range(depth, depth + 1) for depth in range(kernel.arch.blocks + 1)]


def _shared(kernel: GNTK) -> GNTK:
    """The same for the kernels of one pass."""
    return replace(kernel, arch=replace(kernel.arch, blocks=1, jumping_knowledge=False))
