"""Each class's variance in each block, from the recursion on each piece against itself."""

import numpy as np

from gntk_bench.architecture import Architecture
from gntk_bench.errors import InputError
from gntk_bench.kernels.backends.base import Backend
from gntk_bench.kernels.engine.pieces import Pieces

BYTES_PER_PAIR = 6 * 8  # the most float64 arrays that a back end holds at once


def variances(pieces: Pieces, arch: Architecture, backend: Backend, pairs: int) -> np.ndarray:
    """`[blocks, classes]`: the variance just after each aggregation, before any bias.

    A ReLU layer keeps the variance, so these and the bias give every layer's.
    `pairs` bounds the entries of a batch.
    """
    found = np.empty((arch.blocks, pieces.offsets[-1]))
    found[0] = pieces.inputs.power(2).sum(axis=1)
    if arch.blocks > 1:
        found[1:] = backend.later_variances(pieces, arch, pairs)
    if not np.isfinite(found).all():
        raise InputError("the kernel overflows float64: scale the features, or use fewer blocks")
    return found
