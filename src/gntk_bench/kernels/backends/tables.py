"""`Panels` as a few flat arrays, for the back ends that are compiled."""

from typing import NamedTuple

import numpy as np

from gntk_bench.kernels.engine.panels import Panels
from gntk_bench.sparse import offsets_of


class Tables(NamedTuple):
    """Every block's hops and pooling, stacked into one CSR matrix.

    Attributes:
        first_piece: `[panels + 1]`.
        offsets, filled: `[blocks, panels + 1]` and `[blocks, panels]`.
        first_hop: `[blocks]`, the row where a block's hops start. Its rules follow one another.
        first_pool: `[blocks]`, the row where a block's pooling starts.
        pointers, sources, weights: the matrix.
        gain, bias: `[blocks, mlp_layers or 0, the most slots of any block]`.
    """

    first_piece: np.ndarray
    offsets: np.ndarray
    filled: np.ndarray
    first_hop: np.ndarray
    first_pool: np.ndarray
    pointers: np.ndarray
    sources: np.ndarray
    weights: np.ndarray
    gain: np.ndarray
    bias: np.ndarray


def flatten(side: Panels, dtype: np.dtype) -> Tables:
    matrices = [matrix for block in side.blocks for matrix in (*block.hops, block.pooling)]
    first_row = offsets_of([matrix.shape[0] for matrix in matrices])
    first_matrix = offsets_of([len(block.hops) + 1 for block in side.blocks])
    offsets = np.stack([block.offsets for block in side.blocks])
    gain, bias = np.zeros((2, len(offsets), len(side.blocks[0].gain), offsets.max()), dtype)
    for number, block in enumerate(side.blocks):
        gain[number, :, : block.offsets[-1]] = block.gain
        bias[number, :, : block.offsets[-1]] = block.bias
    return Tables(
        first_piece=side.first_piece,
        offsets=offsets,
        filled=np.stack([block.filled for block in side.blocks]),
        first_hop=first_row[first_matrix[:-1]],
        first_pool=first_row[first_matrix[1:] - 1],
        pointers=offsets_of(np.concatenate([np.diff(matrix.indptr) for matrix in matrices])),
        sources=np.concatenate([m.indices for m in matrices], dtype=np.int32, casting="unsafe"),
        weights=np.concatenate([matrix.data for matrix in matrices], dtype=dtype),
        gain=gain,
        bias=bias,
    )
