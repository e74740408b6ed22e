"""A user's function from graphs to their Gram matrix, as a kernel."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from scipy.sparse import issparse

from gntk_bench.conversion.sets import concatenate
from gntk_bench.errors import InputError
from gntk_bench.graphs import GraphSet
from gntk_bench.kernels.gram import Gram
from gntk_bench.kernels.kernel import Kernel

_ROUNDING = 1e-5  # relative; the function may compute in float32


@dataclass(frozen=True)
class FunctionKernel(Kernel):
    """`function(graphs)` gives a square array, tensor or sparse array."""

    function: Callable[[GraphSet], Any]

    @property
    def depends_on_the_set(self) -> bool:
        return True

    def between(self, graphs: GraphSet, others: GraphSet) -> np.ndarray:
        """A block of the joint matrix."""
        joint, count = self.gram(concatenate([others, graphs])).values, len(others)
        if not _is_close(joint[:count, :count], self.gram(others).values):
            raise InputError(
                "method.kernel gives the training graphs other values once new graphs join them, "
                "so it cannot predict: fix what it takes from the data, such as a bandwidth"
            )
        return joint[count:, :count]

    def gram(self, graphs: GraphSet) -> Gram:
        found = self.function(graphs)
        found = found.toarray() if issparse(found) else found
        values = torch.as_tensor(found).detach().cpu().double().numpy()
        if values.shape != (len(graphs), len(graphs)):
            raise InputError(f"method.kernel gave shape {values.shape}, for {len(graphs)} graphs")
        if not np.isfinite(values).all():
            raise InputError("method.kernel gave NaN or infinity")
        if not _is_close(values, values.T):
            raise InputError("method.kernel gave a matrix that is not symmetric")
        return Gram(values, np.arange(len(graphs)))


def _is_close(first: np.ndarray, second: np.ndarray) -> bool:
    return np.abs(first - second).max() <= _ROUNDING * np.abs(second).max()
