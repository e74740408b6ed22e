"""`method=gntk`: the exact kernel of each architecture in the search."""

from dataclasses import replace

import numpy as np

from gntk_bench.architecture import Architecture
from gntk_bench.errors import InputError
from gntk_bench.evaluation.timing import Clock
from gntk_bench.fingerprints import fingerprint
from gntk_bench.graphs import GraphSet
from gntk_bench.kernels.backends.base import Backend
from gntk_bench.kernels.cache import Stack, StackCache
from gntk_bench.kernels.gntk import FORMULA_VERSION, gram_shard, gram_stack, warm_up
from gntk_bench.kernels.tile_log import OptionalTileLog, TileLog
from gntk_bench.kernels.tiling import Shard
from gntk_bench.methods.classifiers import Machine
from gntk_bench.methods.kernel_method import Gram, KernelMethod, KernelOptions
from gntk_bench.methods.models import KernelModel, kernel_model
from gntk_bench.methods.search import Search


class GNTKMethod(KernelMethod):
    """Architectures that differ only in depth or readout share one pass."""

    tangent = True
    saveable = True

    def __init__(
        self,
        search: Search,
        kernel_options: KernelOptions,
        backend: Backend,
        cache: StackCache | None = None,
        progress: bool = False,
    ) -> None:
        super().__init__(search.variants(), kernel_options, backend.device, backend.name, cache)
        self._architectures = search.architectures()
        for arch in self._architectures:
            arch.require_kernel()
        self._engine, self._progress = backend, progress
        self._stacks: dict[Architecture, Stack] = {}

    def prepare_shard(self, graphs: GraphSet, index: int, count: int) -> bool:
        cache, shard = self._cache, Shard(index, count)
        if cache is None:
            raise InputError("shards meet in the cache: set cache.enabled=true")

        def do_my_part(arch: Architecture) -> bool:
            entry = self._key(graphs, arch), arch.blocks
            try:
                return cache.has(*entry) or gram_shard(
                    graphs,
                    arch,
                    self._engine,
                    _depths(arch),
                    TileLog(cache.tiles(*entry)),
                    shard,
                    self.tangent,
                )
            except FileNotFoundError:  # another job has merged the tiles meanwhile
                if not cache.has(*entry):
                    raise
                return True

        warm_up(self._engine, self._architectures[0])
        *earlier, last = self._passes()
        unfinished = [arch for arch in earlier if not do_my_part(arch)]
        # Other shards may have finished those since, and seen this one still at work.
        return do_my_part(last) and all(map(do_my_part, unfinished))

    def compute(self, graphs: GraphSet, clock: Clock) -> None:
        with clock.stage("compile"):
            warm_up(self._engine, self._architectures[0])
        for arch in self._passes():
            with clock.stage("kernel"):
                self._stacks[_pass_of(arch)] = self._stack(graphs, arch, clock)

    def gram(self, variant: int) -> Gram:
        arch = self._architectures[variant]
        stack, depths = self._stacks[_pass_of(arch)], arch.readout_depths
        return Gram.compact(stack.values[depths.start : depths.stop], stack.positions[arch.blocks])

    def model(
        self, variant: int, graphs: GraphSet, machine: Machine, scale: float | None
    ) -> KernelModel:
        return kernel_model(
            self._architectures[variant], graphs, machine, scale, self._task.outputs
        )

    def _passes(self) -> list[Architecture]:
        depths: dict[Architecture, int] = {}
        for arch in self._architectures:
            depths[_pass_of(arch)] = max(arch.blocks, depths.get(_pass_of(arch), 0))
        return [replace(shape, blocks=blocks) for shape, blocks in depths.items()]

    def _key(self, graphs: GraphSet, arch: Architecture) -> str:
        return fingerprint(
            *(
                "gntk" if self.tangent else "nngp",
                FORMULA_VERSION,
                self.backend,
                self.device.type,
                str(self._engine.dtype),
            ),
            *(graphs.offsets, graphs.features, *arch.propagation(graphs)),
            *(arch.mlp_layers, float(arch.bias_std), arch.pool),
        )

    def _stack(self, graphs: GraphSet, arch: Architecture, clock: Clock) -> Stack:
        key = self._key(graphs, arch) if self._cache else ""
        log = OptionalTileLog(self._cache.tiles(key, arch.blocks)) if self._cache else None

        def compute() -> tuple[np.ndarray, np.ndarray]:
            found = gram_stack(
                [graphs], arch, self._engine, _depths(arch), self._progress, log, self.tangent
            )
            if log and log.restored:
                seconds = sum(origin.pop("seconds") for origin in log.restored)
                clock.seconds["kernel"] += seconds
                self.machines += log.restored
                self.notes.append(
                    f"the kernel's time includes {seconds:.1f} s of earlier attempts or shards"
                )
            return np.asarray(found.values.cpu()), found.positions[0]

        return self._cached(key, arch.blocks, compute, clock)


def _depths(arch: Architecture) -> list[range]:
    return [range(depth, depth + 1) for depth in range(arch.blocks + 1)]


def _pass_of(arch: Architecture) -> Architecture:
    return replace(arch, blocks=1, jumping_knowledge=False)
