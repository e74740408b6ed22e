"""Rows of a sparse matrix against `Lanes`.

A matrix is a tuple with CSR's `pointers`, `sources` and `weights`. The first two are unsigned,
since Numba tests a signed index for wrap-around at every use.
"""

from typing import Any

import numpy as np

from gntk_bench.kernels.backends.simd import LANES, load, zeros
from gntk_bench.kernels.engine.compiling import inline


@inline
def product(matrix: Any, row: int, dense: np.ndarray, origin: int, stride: int) -> Any:
    """A row of `matrix` times `dense`, whose row 0 would lie at `origin`."""
    total = zeros(dense)
    for entry in range(matrix.pointers[np.uint64(row)], matrix.pointers[np.uint64(row + 1)]):
        total = total + matrix.weights[entry] * load(dense, origin + matrix.sources[entry] * stride)
    return total


@inline
def set_columns(matrix: Any, first: int, count: int, dense: np.ndarray, present: bool) -> None:
    """Write `count` rows of `matrix` as columns of `dense`, `[width, LANES]`; or wipe them."""
    for lane in range(count):
        for entry in range(matrix.pointers[first + lane], matrix.pointers[first + lane + 1]):
            place = np.uint64(matrix.sources[entry] * LANES + lane)
            dense[place] = matrix.weights[entry] if present else 0.0
