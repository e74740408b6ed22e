"""The recursion fused into one pass a block, vectorised, for CPUs.

A pair of panels is walked in strips of `LANES` columns. For each strip, one pass finishes the
block's aggregation along the rows, applies the ReLU layers, pools, and starts the next block's
aggregation along the same rows. It stores that transposed, so the two panels swap roles, and the
next pass again needs only whole rows of a strip. A strip stays in the first-level cache throughout.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numba
import numpy as np
import torch

from gntk_bench.errors import InputError
from gntk_bench.kernels.backends import simd
from gntk_bench.kernels.backends.base import Backend, Tile
from gntk_bench.kernels.backends.simd import LANES, load, store
from gntk_bench.kernels.panels import Panels
from gntk_bench.sparse import owners_of

_ROW = 2 * LANES  # a row of a strip holds Sigma's lanes, then Theta's
_PANEL = 64


class _Side(NamedTuple):
    """`Panels` as bare arrays. Indices are unsigned, which spares a test for wrap-around."""

    panel_offsets: np.ndarray
    first_piece: np.ndarray
    piece_offsets: np.ndarray
    piece_of_slot: np.ndarray
    input_pointers: np.ndarray
    input_columns: np.ndarray
    input_values: np.ndarray
    pointers: np.ndarray
    sources: np.ndarray
    weights: np.ndarray
    gain: np.ndarray
    bias: np.ndarray
    pooling: np.ndarray


class _Scratch(NamedTuple):
    halves: np.ndarray  # [2, strips, rules, rows, _ROW]: aggregated on one side; read one, write one
    strip: np.ndarray  # [rows, _ROW]
    square: np.ndarray  # [LANES, _ROW], on its way to being transposed
    inputs: np.ndarray  # [width, LANES]: a strip's input features, dense; zero between uses


class NumbaBackend(Backend):
    name = "numba"

    def __post_init__(self) -> None:
        if self.device.type != "cpu":
            raise InputError("the numba back end runs on a CPU only: use backend=auto on a GPU")

    @property
    def workers(self) -> int:
        return torch.get_num_threads()

    def panel_size(self, classes: int) -> int:
        return max(_PANEL, -(-classes // LANES) * LANES)

    def tile_edge(self, slots: int) -> int:
        """Enough tiles to keep every thread busy, each large enough to dwarf Python's share."""
        return max(512, min(2048, slots // (4 * math.isqrt(4 * self.workers))))

    def bytes_per_pair(self, rules: int) -> int:
        return 4 * rules * self.dtype.itemsize

    def prepare(
        self, rows: Panels, cols: Panels, tiles: list[Tile]
    ) -> Callable[[Tile], torch.Tensor]:
        dtype = np.dtype(f"f{self.dtype.itemsize}")
        down = _side(rows, dtype)
        across = down if rows is cols else _side(cols, dtype)

        def pool(tile: Tile) -> torch.Tensor:
            height, width = len(rows.slots(tile.rows[:1])), len(cols.slots(tile.cols[:1]))
            scratch = _Scratch(
                halves=_aligned(2 * len(rows.pointers) * height * width * 2, dtype),
                strip=_aligned(max(height, width) * _ROW, dtype),
                square=_aligned(LANES * _ROW, dtype),
                inputs=np.zeros((rows.inputs.shape[1], LANES), dtype),
            )
            pieces = rows.pieces(tile.rows), cols.pieces(tile.cols)
            pooled = np.zeros((len(rows.pooling), *(span.stop - span.start for span in pieces)))
            bounds = tile.rows.start, tile.rows.stop, tile.cols.start, tile.cols.stop
            _pool_tile(down, across, bounds, tile.on_diagonal, rows.mlp_layers, scratch, pooled)
            return torch.from_numpy(pooled)

        return pool


def _side(panels: Panels, dtype: np.dtype) -> _Side:
    packing, inputs = panels.packing, panels.inputs
    offsets = packing.panel_offsets, packing.first_piece, packing.piece_offsets
    return _Side(
        *(np.ascontiguousarray(array, np.int64) for array in offsets),
        owners_of(packing.piece_offsets),
        *(np.ascontiguousarray(array, np.uint32) for array in (inputs.indptr, inputs.indices)),
        np.ascontiguousarray(inputs.data, dtype),
        *(np.ascontiguousarray(array, np.uint32) for array in (panels.pointers, panels.sources)),
        *(
            np.ascontiguousarray(array, dtype)
            for array in (panels.weights, panels.gain, panels.bias, panels.pooling)
        ),
    )


def _aligned(size: int, dtype: np.dtype) -> np.ndarray:
    """Uninitialised, and starting on a cache line, so that no vector straddles two."""
    spare = np.empty(size + LANES, dtype)
    return spare[-spare.ctypes.data % 64 // dtype.itemsize :][:size]


# Nothing below allocates, so reference counting, which threads would contend for, is left out.
_inline = numba.njit(_nrt=False, forceinline=True)


def _cached(function: Callable[..., None]) -> Callable[..., None]:
    try:
        return numba.njit(function, _nrt=False, nogil=True, cache=True)
    except RuntimeError:  # neither the package's folder nor the user's cache is writable
        return numba.njit(function, _nrt=False, nogil=True)


@_cached
def _pool_tile(
    rows: _Side,
    cols: _Side,
    bounds: tuple[int, int, int, int],
    on_diagonal: bool,
    layers: int,
    scratch: _Scratch,
    pooled: np.ndarray,
) -> None:
    top, bottom, left, right = bounds
    for row_panel in range(top, bottom):
        for col_panel in range(row_panel if on_diagonal else left, right):
            down = rows, row_panel, rows.first_piece[top]
            across = cols, col_panel, cols.first_piece[left]
            for block in range(len(pooled)):
                _sweep(down, across, block, layers, scratch, pooled)
                down, across = across, down


@_inline
def _sweep(
    down: tuple[_Side, int, int],
    across: tuple[_Side, int, int],
    block: int,
    layers: int,
    scratch: _Scratch,
    pooled: np.ndarray,
) -> None:
    """One block for one pair of panels, each given as (side, panel, the tile's first piece)."""
    rows, row_panel, first_row = down
    cols, col_panel, first_col = across
    top, bottom = rows.panel_offsets[row_panel], rows.panel_offsets[row_panel + 1]
    left, right = cols.panel_offsets[col_panel], cols.panel_offsets[col_panel + 1]
    halves, strip, square, inputs = scratch
    rules, height, width = len(rows.pointers), bottom - top, right - left
    reading = block % 2 * (len(halves) // 2)
    writing = len(halves) // 2 - reading

    for col in range(left, right, LANES):
        if block == 0:
            _first_covariance(rows, top, bottom, cols, col, inputs, strip)
        else:
            origin = reading + ((col - left) // LANES * rules * height - top) * _ROW
            for row in range(top, bottom):
                sigma = theta = simd.zeros(strip)
                for rule in range(rules):
                    start = origin + rule * height * _ROW
                    sigma, theta = _aggregate(rows, block, rule, row, halves, start, sigma, theta)
                _store_row(strip, row - top, sigma, theta)

        for layer in range(layers):
            if rows.bias.shape[1]:
                _add_bias(rows, top, bottom, cols, col, block, layer, strip)
            _relu_layer(strip, height)

        for piece in range(rows.first_piece[row_panel], rows.first_piece[row_panel + 1]):
            total = simd.zeros(strip)
            for row in range(rows.piece_offsets[piece], rows.piece_offsets[piece + 1]):
                total = total + rows.pooling[block, row] * load(strip, (row - top) * _ROW + LANES)
            store(square, 0, total * load(cols.pooling, block * cols.pooling.shape[1] + col))
            for lane in range(LANES):
                i, j = piece - first_row, cols.piece_of_slot[col + lane] - first_col
                pooled[(block, j, i) if block % 2 else (block, i, j)] += square[lane]

        for rule in range(rules if block + 1 < len(pooled) else 0):
            for first in range(top, bottom, LANES):
                for row in range(first, first + LANES):
                    zero = simd.zeros(strip)
                    sums = _aggregate(rows, block + 1, rule, row, strip, -top * _ROW, zero, zero)
                    _store_row(square, row - first, sums[0], sums[1])
                goal = writing + (((first - top) // LANES * rules + rule) * width + col - left) * _ROW
                for part in range(0, _ROW, LANES):
                    simd.transpose(square, part, halves, goal + part, _ROW)


@_inline
def _store_row(strip: np.ndarray, row: int, sigma: Any, theta: Any) -> None:
    store(strip, row * _ROW, sigma)
    store(strip, row * _ROW + LANES, theta)


@_inline
def _aggregate(
    side: _Side,
    block: int,
    rule: int,
    row: int,
    strip: np.ndarray,
    origin: int,
    sigma: Any,
    theta: Any,
) -> tuple[Any, Any]:
    """Add one row of a hop times a strip, in which slot 0 would lie at `origin`."""
    weights = side.weights[block - 1]
    for entry in range(side.pointers[rule, row], side.pointers[rule, row + 1]):
        source = origin + side.sources[entry] * _ROW
        sigma = sigma + weights[entry] * load(strip, source)
        theta = theta + weights[entry] * load(strip, source + LANES)
    return sigma, theta


@_inline
def _first_covariance(
    rows: _Side, top: int, bottom: int, cols: _Side, col: int, inputs: np.ndarray, strip: np.ndarray
) -> None:
    for lane in range(LANES):
        for entry in range(cols.input_pointers[col + lane], cols.input_pointers[col + lane + 1]):
            inputs[cols.input_columns[entry], lane] = cols.input_values[entry]
    for row in range(top, bottom):
        sigma = simd.zeros(strip)
        for entry in range(rows.input_pointers[row], rows.input_pointers[row + 1]):
            sigma = sigma + rows.input_values[entry] * load(inputs, rows.input_columns[entry] * LANES)
        _store_row(strip, row - top, sigma, sigma)
    for entry in range(cols.input_pointers[col], cols.input_pointers[col + LANES]):
        store(inputs, cols.input_columns[entry] * LANES, simd.zeros(inputs))


@_inline
def _add_bias(
    rows: _Side,
    top: int,
    bottom: int,
    cols: _Side,
    col: int,
    block: int,
    layer: int,
    strip: np.ndarray,
) -> None:
    col_gain, col_bias = load(cols.gain[block, layer], col), load(cols.bias[block, layer], col)
    for row in range(top, bottom):
        gain, bias = rows.gain[block, layer, row] * col_gain, rows.bias[block, layer, row] * col_bias
        for part in range((row - top) * _ROW, (row - top + 1) * _ROW, LANES):
            store(strip, part, gain * load(strip, part) + bias)


@_inline
def _relu_layer(strip: np.ndarray, height: int) -> None:
    """`relu.relu_layer`, and Theta's update. A negative correlation reflects the angle.

    Square roots are slow and have a unit of their own, so each row's are started a row early.
    """
    minus, plus = _roots(load(strip, 0))
    for row in range(height):
        following = _roots(load(strip, min(row + 1, height - 1) * _ROW))
        correlation = load(strip, row * _ROW)
        acute = minus * simd.angle_polynomial(plus)
        slope = simd.where_negative(correlation, acute, 1.0 - acute)
        sigma = minus * plus * (1 / math.pi) + correlation * slope
        _store_row(strip, row, sigma, load(strip, row * _ROW + LANES) * slope + sigma)
        minus, plus = following


@_inline
def _roots(correlation: Any) -> tuple[Any, Any]:
    gap = simd.gap_to_one(correlation)
    return simd.sqrt(gap), simd.sqrt(2.0 - gap)
