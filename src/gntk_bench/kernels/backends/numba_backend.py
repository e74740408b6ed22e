"""The recursion fused into one pass a block, vectorised and threaded, for CPUs."""

import math
from collections.abc import Callable

import numpy as np
import torch

from gntk_bench.architecture import Architecture
from gntk_bench.errors import InputError
from gntk_bench.kernels.backends import numba_variances
from gntk_bench.kernels.backends.base import Backend, Tile
from gntk_bench.kernels.backends.numba_loops import ROW, Recursion, Scratch, pool_tile
from gntk_bench.kernels.backends.simd import LANES
from gntk_bench.kernels.backends.tables import Tables, flatten
from gntk_bench.kernels.engine.panels import Panels
from gntk_bench.kernels.engine.pieces import Pieces
from gntk_bench.kernels.engine.relu import FITTED_LAYERS, block_coefficients

_SMALLEST_PANEL = 128  # larger panels share more colours; a strip of this one fits the first cache


class NumbaBackend(Backend):
    name = "numba"

    def __post_init__(self) -> None:
        if self.device.type != "cpu":
            raise InputError("the numba back end runs on a CPU only: use backend=auto on a GPU")

    @property
    def workers(self) -> int:
        return torch.get_num_threads()

    def capacity(self, classes: int) -> int:
        return max(_SMALLEST_PANEL, -(-classes // LANES) * LANES)

    def slots(self, filled: np.ndarray, capacities: np.ndarray) -> np.ndarray:
        return -(-filled // LANES) * LANES

    def tile_edge(self, slots: int) -> int:
        """Enough tiles to keep every thread busy, each large enough to dwarf Python's share."""
        return max(768, min(2048, slots // math.isqrt(32 * self.workers)))

    def bytes_per_pair(self, rules: int) -> int:
        return (4 * rules + 1) * self.dtype.itemsize

    def later_variances(self, pieces: Pieces, arch: Architecture, pairs: int) -> np.ndarray:
        return numba_variances.later_variances(pieces, arch, self.workers)

    def prepare(
        self, rows: Panels, cols: Panels, tiles: list[Tile]
    ) -> Callable[[Tile], torch.Tensor]:
        dtype = np.dtype(f"f{self.dtype.itemsize}")
        down = _unsigned(flatten(rows, dtype))
        across = down if rows is cols else _unsigned(flatten(cols, dtype))
        rules, features = len(rows.blocks[-1].hops), rows.blocks[0].hops[0].shape[1]
        recursion = Recursion(
            rules, rows.mlp_layers, rows.relu_share, LANES * rows.tangent, _fit(rows, cols, dtype)
        )
        pieces = max(np.diff(side.first_piece).max() for side in (rows, cols))

        def pool(tile: Tile) -> torch.Tensor:
            height, width = rows.capacities[tile.rows.start], cols.capacities[tile.cols.start]
            scratch = Scratch(
                halves=_aligned(2 * rules * height * width * 2, dtype),
                strip=_aligned(max(height, width) * ROW, dtype),
                inputs=_aligned(features * LANES, dtype),
                partial=_aligned(-(-pieces // LANES) * LANES * max(height, width), dtype),
            )
            scratch.inputs[:] = scratch.partial[:] = 0
            shape = len(rows.blocks), len(rows.pieces(tile.rows)), len(cols.pieces(tile.cols))
            pooled = np.zeros(shape)
            bounds = tile.rows.start, tile.rows.stop, tile.cols.start, tile.cols.stop
            pool_tile(down, across, bounds, tile.on_diagonal, recursion, scratch, pooled)
            return torch.from_numpy(pooled)

        return pool


def _fit(rows: Panels, cols: Panels, dtype: np.dtype) -> np.ndarray:
    """The terms of one polynomial for the whole recursion, where there is one."""
    shallow = len(rows.blocks) == 1 and rows.mlp_layers in FITTED_LAYERS
    plain = shallow and rows.relu_share == 1 and not len(rows.blocks[0].bias)
    if not plain or any((side.blocks[0].hops[0].data < 0).any() for side in (rows, cols)):
        return np.empty(0, dtype)
    terms = block_coefficients(8 * dtype.itemsize, rows.mlp_layers, rows.tangent)
    return np.array(terms[::-1], dtype)


def _unsigned(tables: Tables) -> Tables:
    """Numba tests a signed index for wrap-around at every use."""
    return tables._replace(
        pointers=tables.pointers.view(np.uint64), sources=tables.sources.view(np.uint32)
    )


def _aligned(size: int, dtype: np.dtype) -> np.ndarray:
    """Uninitialised, and starting on a cache line, so that no vector straddles two."""
    spare = np.empty(size + LANES, dtype)
    return spare[-spare.ctypes.data % 64 // dtype.itemsize :][:size]
