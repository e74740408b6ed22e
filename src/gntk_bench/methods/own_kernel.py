"""`method=own_kernel`: any function from graphs to their Gram matrix."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from scipy.sparse import issparse

from gntk_bench.errors import InputError
from gntk_bench.evaluation.timing import Clock
from gntk_bench.graphs import GraphSet
from gntk_bench.methods.kernel_method import Gram, KernelMethod, KernelOptions


class OwnKernel(KernelMethod):
    """`kernel(graphs)` gives an array, a tensor or a sparse array. It is not cached."""

    def __init__(self, kernel: Callable[[GraphSet], Any], kernel_options: KernelOptions) -> None:
        super().__init__([{}], kernel_options, torch.device("cpu"), "own code")
        self._kernel = kernel

    def compute(self, graphs: GraphSet, clock: Clock) -> None:
        with clock.stage("kernel"):
            found = self._kernel(graphs)
            found = found.toarray() if issparse(found) else found
            values = torch.as_tensor(found).detach().cpu().double().numpy()
        if values.shape != (len(graphs), len(graphs)):
            raise InputError(f"method.kernel gave shape {values.shape}, for {len(graphs)} graphs")
        if not np.isfinite(values).all():
            raise InputError("method.kernel gave NaN or infinity")
        if np.abs(values - values.T).max() > 1e-5 * np.abs(values).max():
            raise InputError("method.kernel gave a matrix that is not symmetric")
        self._gram = Gram(values, np.arange(len(graphs)))

    def gram(self, variant: int) -> Gram:
        return self._gram
