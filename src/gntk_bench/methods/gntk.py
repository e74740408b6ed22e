"""`method=gntk`: the exact kernel of each architecture in the search."""

from dataclasses import replace

import numpy as np
import torch

from gntk_bench.architecture import Architecture
from gntk_bench.devices import device_name
from gntk_bench.evaluation.timing import Clock
from gntk_bench.fingerprints import fingerprint
from gntk_bench.graphs import GraphSet
from gntk_bench.kernels.backends.base import Backend
from gntk_bench.kernels.cache import Stack, StackCache
from gntk_bench.kernels.gntk import FORMULA_VERSION, gram_stack, warm_up
from gntk_bench.methods.classifiers import Machine
from gntk_bench.methods.kernel_method import Gram, KernelMethod, KernelOptions
from gntk_bench.methods.models import KernelModel, kernel_model
from gntk_bench.methods.search import Search


class GNTKMethod(KernelMethod):
    """Architectures that differ only in depth or readout share one pass."""

    def __init__(
        self,
        search: Search,
        kernel_options: KernelOptions,
        backend: Backend,
        cache: StackCache | None = None,
        progress: bool = False,
    ) -> None:
        super().__init__(search.variants(), kernel_options, backend.device, backend.name)
        self._architectures = search.architectures()
        for arch in self._architectures:
            arch.require_kernel()
        self._engine, self._cache, self._progress = backend, cache, progress
        self._stacks: dict[Architecture, Stack] = {}

    def compute(self, graphs: GraphSet, clock: Clock) -> None:
        depths: dict[Architecture, int] = {}
        for arch in self._architectures:
            depths[_pass_of(arch)] = max(arch.blocks, depths.get(_pass_of(arch), 0))
        with clock.stage("compile"):
            warm_up(self._engine, self._architectures[0])
        for shape, blocks in depths.items():
            with clock.stage("kernel"):
                self._stacks[shape] = self._stack(graphs, replace(shape, blocks=blocks), clock)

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

    def _stack(self, graphs: GraphSet, arch: Architecture, clock: Clock) -> Stack:
        def compute() -> Stack:
            start = clock.now()
            each_depth = [range(depth, depth + 1) for depth in range(arch.blocks + 1)]
            found = gram_stack([graphs], arch, self._engine, each_depth, self._progress)
            values = np.asarray(found.values.cpu())
            origin = {
                "seconds": round(clock.now() - start, 4),
                "blocks": arch.blocks,
                "hardware": device_name(self.device),
                "threads": torch.get_num_threads(),
            }
            return Stack(values, found.positions[0], origin)

        if self._cache is None:
            return compute()
        key = fingerprint(
            *("gntk", FORMULA_VERSION, self.backend, self.device.type, str(self._engine.dtype)),
            *(graphs.offsets, graphs.features, *arch.propagation(graphs)),
            *(arch.mlp_layers, float(arch.bias_std), arch.pool),
        )
        stack, was_cached = self._cache.get(key, arch.blocks, compute)
        self.cached += [stack.origin] if was_cached else []
        return stack


def _pass_of(arch: Architecture) -> Architecture:
    return replace(arch, blocks=1, jumping_knowledge=False)
