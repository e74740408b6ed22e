"""`method=gntk`: the exact kernel of each architecture in the search."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from gntk_bench.architecture import Architecture
from gntk_bench.errors import InputError
from gntk_bench.evaluation.log import RunLog
from gntk_bench.fingerprints import fingerprint
from gntk_bench.graphs import GraphSet
from gntk_bench.kernels.backends.base import Backend
from gntk_bench.kernels.cache import KernelCache
from gntk_bench.kernels.engine.passes import run_pass, run_shard, warm_up
from gntk_bench.kernels.engine.tile_log import OptionalTileLog, TileLog
from gntk_bench.kernels.engine.tiling import Shard
from gntk_bench.kernels.gntk import GNTK
from gntk_bench.kernels.gram import Gram, Grams
from gntk_bench.kernels.kernel import FORMULA_VERSION
from gntk_bench.methods.kernel_method import KernelMethod, KernelOptions
from gntk_bench.methods.search import Search
from gntk_bench.notes import Note


class GNTKMethod(KernelMethod):
    """Architectures that differ only in depth or jumping knowledge share one pass."""

    tangent = True

    def __init__(
        self,
        search: Search,
        kernel_options: KernelOptions,
        backend: Backend,
        cache: KernelCache | None = None,
        progress: bool = False,
    ) -> None:
        super().__init__(search.variants(), kernel_options, backend.device, backend.name, cache)
        self._kernels = [GNTK(arch, self.tangent, backend) for arch in search.architectures()]
        self._engine, self._progress = backend, progress

    def kernel(self, variant: int) -> GNTK:
        return self._kernels[variant]

    def compute(self, graphs: GraphSet, log: RunLog) -> Callable[[int], Gram]:
        with log.stage("compile"):
            warm_up(self._engine, self._kernels[0].arch)
        with log.stage("kernel"):
            passes = {_shared(arch): self._each_depth(graphs, arch, log) for arch in self._passes()}

        def gram_of(variant: int) -> Gram:
            arch = self._kernels[variant].arch
            return passes[_shared(arch)].sum(arch.readout_depths)

        return gram_of

    def prepare_shard(self, graphs: GraphSet, index: int, count: int) -> bool:
        cache, shard = self._cache, Shard(index, count)
        if cache is None:
            raise InputError("shards meet in the cache: set cache.enabled=true")

        def do_my_part(arch: Architecture) -> bool:
            entry = self._key(graphs, arch), arch.blocks
            tiles = TileLog(cache.tiles(*entry))
            try:
                return cache.has(*entry) or run_shard(
                    graphs, arch, self._engine, _depths(arch), tiles, shard, self.tangent
                )
            except FileNotFoundError:  # another job has merged the tiles meanwhile
                if not cache.has(*entry):
                    raise
                return True

        warm_up(self._engine, self._kernels[0].arch)
        *earlier, last = self._passes()
        unfinished = [arch for arch in earlier if not do_my_part(arch)]
        # Other shards may have finished those since, and seen this one still at work.
        return do_my_part(last) and all(map(do_my_part, unfinished))

    def _passes(self) -> list[Architecture]:
        depths: dict[Architecture, int] = {}
        for arch in (kernel.arch for kernel in self._kernels):
            depths[_shared(arch)] = max(arch.blocks, depths.get(_shared(arch), 0))
        return [replace(shape, blocks=blocks) for shape, blocks in depths.items()]

    def _key(self, graphs: GraphSet, arch: Architecture) -> str:
        kind = "gntk" if self.tangent else "nngp"
        how = [kind, FORMULA_VERSION, self.backend, self.device.type, str(self._engine.dtype)]
        inputs = [graphs.offsets, graphs.features, *arch.propagation(graphs)]
        return fingerprint(*how, *inputs, arch.mlp_layers, float(arch.bias_std), arch.pool)

    def _each_depth(self, graphs: GraphSet, arch: Architecture, log: RunLog) -> Grams:
        key = self._key(graphs, arch) if self._cache else ""
        tiles = OptionalTileLog(self._cache.tiles(key, arch.blocks)) if self._cache else None

        def compute() -> Grams:
            found = run_pass(
                [graphs],
                arch,
                self._engine,
                _depths(arch),
                tangent=self.tangent,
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

        return self.cached(key, arch.blocks, compute, log)


def _depths(arch: Architecture) -> list[range]:
    return [range(depth, depth + 1) for depth in range(arch.blocks + 1)]


def _shared(arch: Architecture) -> Architecture:
    """The same for the architectures of one pass."""
    return replace(arch, blocks=1, jumping_knowledge=False)
