"""A kernel that NumPy computes, with one matrix for each value of one setting."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from gntk_bench.errors import InputError
from gntk_bench.evaluation.timing import Clock
from gntk_bench.fingerprints import fingerprint, source_of
from gntk_bench.graphs import GraphSet
from gntk_bench.kernels.cache import StackCache
from gntk_bench.kernels.gntk import FORMULA_VERSION
from gntk_bench.methods.kernel_method import Gram, KernelMethod, KernelOptions


class CachedKernel(KernelMethod):
    """The run chooses among the `values` of the setting `name`.

    `fixed` holds all else that the matrices depend on, besides the graphs.
    """

    def __init__(
        self,
        name: str,
        values: Sequence[Any],
        fixed: Sequence[Any],
        options: KernelOptions,
        cache: StackCache | None,
    ) -> None:
        if not isinstance(values, list | tuple) or not values:
            raise InputError(f"method.{name}s must be a list of values; got {values!r}")
        variants = [{name: value} for value in values]
        super().__init__(variants, options, torch.device("cpu"), "numpy", cache)
        self.values, self._fixed = list(values), list(fixed)

    @abstractmethod
    def matrices(self, graphs: GraphSet) -> tuple[np.ndarray, np.ndarray]:
        """`[values, rows, rows]`, and each graph's row: `[graphs]`, or `[values, graphs]`."""

    def compute(self, graphs: GraphSet, clock: Clock) -> None:
        def compute() -> tuple[np.ndarray, np.ndarray]:
            values, rows = self.matrices(graphs)
            return values, np.broadcast_to(rows, (len(values), len(graphs)))

        with clock.stage("kernel"):
            kind = f"{type(self).__module__}.{type(self).__name__}"
            kind += "" if kind.startswith("gntk_bench.") else source_of(type(self))
            key = fingerprint(kind, FORMULA_VERSION, graphs, self.values, self._fixed)
            self._stack = self._cached(key, len(self.values), compute, clock)

    def gram(self, variant: int) -> Gram:
        stack = self._stack
        return Gram.compact(stack.values[variant : variant + 1], stack.positions[variant])
