"""A kernel that NumPy computes, with one matrix for each value of one setting."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch

from gntk_bench.errors import InputError
from gntk_bench.evaluation.log import RunLog
from gntk_bench.fingerprints import fingerprint, source_of
from gntk_bench.graphs import GraphSet
from gntk_bench.kernels.cache import KernelCache
from gntk_bench.kernels.gram import Gram, Grams
from gntk_bench.kernels.kernel import FORMULA_VERSION, Kernel
from gntk_bench.methods.kernel_method import KernelMethod, KernelOptions, through_the_cache
from gntk_bench.methods.memory import require_room_for_matrices


class CachedKernel(KernelMethod):
    """The run chooses among the `values` of the setting `name`.

    A subclass writes `kernel`. One that writes only `matrices` can be scored, but not saved.

    Args:
        fixed: all else that the matrices depend on, besides the graphs.

    Attributes:
        rounds: graphs that so many rounds of WL leave together share a row; None if none do.
    """

    rounds: int | None = None

    def __init__(
        self,
        name: str,
        values: Sequence[Any],
        fixed: Sequence[Any],
        options: KernelOptions,
        cache: KernelCache | None,
    ) -> None:
        if not isinstance(values, list | tuple) or not values:
            raise InputError(f"method.{name}s must be a list of values; got {values!r}")
        variants = [{name: value} for value in values]
        super().__init__(variants, options, torch.device("cpu"), "numpy", cache)
        self.values, self._fixed = list(values), list(fixed)
        self.saveable = type(self).matrices is CachedKernel.matrices

    def kernel(self, variant: int) -> Kernel:
        return _SquareOnly()

    def matrices(self, graphs: GraphSet) -> tuple[np.ndarray, np.ndarray]:
        """`[values, rows, rows]`, and each graph's row: `[graphs]`, or `[values, graphs]`."""
        kernels = [self.kernel(variant) for variant in range(len(self.values))]
        grams = kernels[0].grams(kernels, graphs)
        return grams.values, grams.positions

    def compute(self, graphs: GraphSet, log: RunLog) -> Callable[[int], Gram]:
        def compute() -> Grams:
            return Grams.with_rows(*self.matrices(graphs))

        require_room_for_matrices(graphs, len(self.values), has_landmarks=False, rounds=self.rounds)
        with log.stage("kernel"):
            kind = f"{type(self).__module__}.{type(self).__name__}"
            kind += "" if kind.startswith("gntk_bench.") else source_of(type(self))
            smiles = (
                [graphs.smiles.tolist()] if self.reads_smiles and graphs.smiles is not None else []
            )
            key = fingerprint(kind, FORMULA_VERSION, graphs, self.values, self._fixed, *smiles)
            return through_the_cache(self._cache, key, len(self.values), compute, log).__getitem__


class _SquareOnly(Kernel):
    def between(self, graphs: GraphSet, others: GraphSet) -> np.ndarray:
        raise NotImplementedError("a subclass of CachedKernel must write kernel or matrices")
