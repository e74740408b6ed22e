"""The compiled loops of the numba back end.

A pair of panels is walked in strips of `LANES` columns. For each strip, one pass finishes the
block's aggregation along the rows, applies the ReLU layers, pools, and starts the next block's
aggregation along the same rows. It stores that transposed, so the two panels swap roles, and the
next pass again needs only whole rows of a strip. A strip stays in cache throughout.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numba
import numpy as np

from gntk_bench.kernels.backends import simd
from gntk_bench.kernels.backends.simd import LANES, load, store
from gntk_bench.kernels.backends.tables import Tables

ROW = 2 * LANES  # a row of a strip holds Sigma's lanes, then Theta's
_LAG = 2  # rows between starting a square root and using it


class Scratch(NamedTuple):
    """One thread's working memory. The arrays are flat, and laid out as noted."""

    halves: np.ndarray  # [2, strips, rules, rows, ROW]: aggregated on one side; read one, write one
    strip: np.ndarray  # [rows, ROW]
    square: np.ndarray  # [LANES, ROW]: roots in flight, or rows about to be transposed
    inputs: np.ndarray  # [width, LANES]: a strip's input features, dense; zero between uses
    partial: np.ndarray  # [row pieces / LANES, columns, ROW]: Theta, pooled along the rows
    pooled_lane: int  # where in a strip's row the matrix to pool starts


# Nothing here allocates, so reference counting, which threads would contend for, is left out.
_function = numba.njit(_nrt=False)
_inline = numba.njit(_nrt=False, forceinline=True)


def _cached(function: Callable[..., None]) -> Callable[..., None]:
    try:
        return numba.njit(function, _nrt=False, nogil=True, cache=True)
    except RuntimeError:  # neither the package's folder nor the user's cache is writable
        return numba.njit(function, _nrt=False, nogil=True)


@_cached
def pool_tile(
    rows: Tables,
    cols: Tables,
    bounds: tuple[int, int, int, int],
    on_diagonal: bool,
    rules: int,
    layers: int,
    scratch: Scratch,
    pooled: np.ndarray,
) -> None:
    top, bottom, left, right = bounds
    for row_panel in range(top, bottom):
        for col_panel in range(row_panel if on_diagonal else left, right):
            corner = (
                rows.first_piece[row_panel] - rows.first_piece[top],
                cols.first_piece[col_panel] - cols.first_piece[left],
            )
            down, across = (rows, row_panel), (cols, col_panel)
            for block in range(len(pooled)):
                _sweep(*down, *across, block, rules, layers, scratch)
                target = pooled[block, corner[0] :, corner[1] :]
                target = target.T if block % 2 else target
                _pool_columns(*down, *across, block, scratch, target)
                down, across = across, down


@_function
def _sweep(
    rows: Tables,
    row_panel: int,
    cols: Tables,
    col_panel: int,
    block: int,
    rules: int,
    layers: int,
    scratch: Scratch,
) -> None:
    """One block for one pair of panels, up to the pooling of its columns."""
    left, width = _span(cols, block, col_panel)
    half = len(scratch.halves) // 2
    reading, writing = block % 2 * half, (block + 1) % 2 * half
    for col in range(0, width, LANES):
        if block == 0:
            _set_inputs(cols, left + col, scratch.inputs, 1)
        for layer in range(layers):
            where = block, layer, row_panel, left + col
            _layer(rows, cols, where, rules, reading, col // LANES, scratch)
        if block == 0:
            _set_inputs(cols, left + col, scratch.inputs, 0)
        _pool_rows(rows, block, row_panel, col, width, scratch)
        if block + 1 < len(rows.offsets):
            _spread(rows, block + 1, row_panel, rules, writing + col * ROW, width, scratch)


@_function
def _layer(
    rows: Tables,
    cols: Tables,
    where: tuple[int, int, int, int],
    rules: int,
    reading: int,
    strip_number: int,
    scratch: Scratch,
) -> None:
    """One ReLU layer on a strip. A block's first layer also finishes the aggregation.

    Square roots are slow but have a unit of their own. Each row starts its roots and then finishes
    an earlier row, so the rest of the work hides behind them.
    """
    block, layer, panel, col = where
    halves, strip, roots, inputs, _, _ = scratch
    top, height, slots = (
        rows.offsets[block, panel],
        rows.filled[block, panel],
        rows.offsets[block, -1],
    )
    first_hop, biased = rows.first_hop[block] + top, rows.bias.shape[1] > 0
    source_top, source_height = _span(rows, max(block - 1, 0), panel)
    origin = reading + (strip_number * rules * source_height - source_top) * ROW

    for row in range(height + _LAG):
        if row < height:
            sigma = theta = simd.zeros(strip)
            if layer > 0:
                sigma, theta = _load_row(strip, row)
            elif block == 0:
                sigma = theta = _product(rows, first_hop + row, inputs, 0, LANES)
            else:
                for rule in range(rules):
                    hop, start = first_hop + rule * slots + row, origin + rule * source_height * ROW
                    sigma, theta = _add_products(rows, hop, halves, start, sigma, theta)
            if biased:
                gain = rows.gain[block, layer, top + row] * load(cols.gain[block, layer], col)
                bias = rows.bias[block, layer, top + row] * load(cols.bias[block, layer], col)
                sigma, theta = gain * sigma + bias, gain * theta + bias
            _store_row(strip, row, sigma, theta)
            minus, plus = _roots(sigma)
            _store_row(roots, row & 3, minus, plus)
        if row >= _LAG:
            correlation, theta = _load_row(strip, row - _LAG)
            minus, plus = _load_row(roots, (row - _LAG) & 3)
            sigma, slope = _relu(correlation, minus, plus)
            _store_row(strip, row - _LAG, sigma, theta * slope + sigma)


@_cached
def relu_sigma(values: np.ndarray) -> None:
    """Replace correlations, a multiple of `LANES` of them, by Sigma."""
    for start in range(0, len(values), LANES):
        correlation = load(values, start)
        minus, plus = _roots(correlation)
        store(values, start, _relu(correlation, minus, plus)[0])


@_inline
def _roots(correlation: Any) -> tuple[Any, Any]:
    """The square roots of 1 - |correlation| and 1 + |correlation|."""
    gap = simd.gap_to_one(correlation)
    return simd.sqrt(gap), simd.sqrt(2.0 - gap)


@_inline
def _relu(correlation: Any, minus: Any, plus: Any) -> tuple[Any, Any]:
    """Sigma and Sigma-dot, as in `relu.relu_layer`. A negative correlation reflects the angle."""
    acute = minus * simd.angle_polynomial(plus)
    slope = simd.where_negative(correlation, acute, 1.0 - acute)
    return minus * plus * (1 / math.pi) + correlation * slope, slope


@_function
def _spread(
    rows: Tables, block: int, panel: int, rules: int, origin: int, width: int, scratch: Scratch
) -> None:
    """Aggregate a strip's rows for `block`, and store them as columns of `halves`."""
    halves, strip, square, _, _, _ = scratch
    top, height = _span(rows, block, panel)
    source = -rows.offsets[block - 1, panel] * ROW
    zero = simd.zeros(strip)
    for rule in range(rules):
        first_hop = rows.first_hop[block] + rule * rows.offsets[block, -1] + top
        for first in range(0, height, LANES):
            for row in range(LANES):
                sigma, theta = _add_products(
                    rows, first_hop + first + row, strip, source, zero, zero
                )
                _store_row(square, row, sigma, theta)
            goal = origin + (first // LANES * rules + rule) * width * ROW
            for part in range(0, ROW, LANES):
                simd.transpose(square, part, halves, goal + part, ROW)


@_inline
def _pool_rows(
    rows: Tables, block: int, panel: int, col: int, width: int, scratch: Scratch
) -> None:
    _, strip, square, _, partial, pooled_lane = scratch
    theta = pooled_lane - rows.offsets[block, panel] * ROW
    pooling = rows.first_pool[block] + rows.first_piece[panel]
    pieces = rows.first_piece[panel + 1] - rows.first_piece[panel]
    for first in range(0, pieces, LANES):
        for piece in range(min(LANES, pieces - first)):
            store(square, piece * ROW, _product(rows, pooling + first + piece, strip, theta, ROW))
        simd.transpose(square, 0, partial, (first // LANES * width + col) * ROW, ROW)


@_function
def _pool_columns(
    rows: Tables,
    row_panel: int,
    cols: Tables,
    col_panel: int,
    block: int,
    scratch: Scratch,
    target: np.ndarray,
) -> None:
    left, width = _span(cols, block, col_panel)
    pooling = cols.first_pool[block] + cols.first_piece[col_panel]
    pieces = rows.first_piece[row_panel + 1] - rows.first_piece[row_panel]
    for first in range(0, pieces, LANES):
        origin = (first // LANES * width - left) * ROW
        for j in range(cols.first_piece[col_panel + 1] - cols.first_piece[col_panel]):
            store(scratch.square, 0, _product(cols, pooling + j, scratch.partial, origin, ROW))
            for i in range(min(LANES, pieces - first)):
                target[first + i, j] = scratch.square[i]


@_inline
def _set_inputs(cols: Tables, col: int, inputs: np.ndarray, factor: int) -> None:
    for lane in range(LANES):
        for entry in range(cols.pointers[col + lane], cols.pointers[col + lane + 1]):
            inputs[np.uint64(cols.sources[entry] * LANES + lane)] = factor * cols.weights[entry]


@_inline
def _product(side: Tables, row: int, dense: np.ndarray, origin: int, stride: int) -> Any:
    """A row of the stacked matrix times `dense`, whose row 0 would lie at `origin`."""
    total = simd.zeros(dense)
    for entry in range(side.pointers[np.uint64(row)], side.pointers[np.uint64(row + 1)]):
        total = total + side.weights[entry] * load(dense, origin + side.sources[entry] * stride)
    return total


@_inline
def _add_products(
    side: Tables, row: int, strip: np.ndarray, origin: int, sigma: Any, theta: Any
) -> tuple[Any, Any]:
    """`_product` for both halves of a strip at once."""
    for entry in range(side.pointers[np.uint64(row)], side.pointers[np.uint64(row + 1)]):
        source = origin + side.sources[entry] * ROW
        sigma = sigma + side.weights[entry] * load(strip, source)
        theta = theta + side.weights[entry] * load(strip, source + LANES)
    return sigma, theta


@_inline
def _span(side: Tables, block: int, panel: int) -> tuple[int, int]:
    """A panel's first slot in a block, and how many it has."""
    return side.offsets[block, panel], side.offsets[block, panel + 1] - side.offsets[block, panel]


@_inline
def _load_row(strip: np.ndarray, row: int) -> tuple[Any, Any]:
    return load(strip, row * ROW), load(strip, row * ROW + LANES)


@_inline
def _store_row(strip: np.ndarray, row: int, first: Any, second: Any) -> None:
    store(strip, row * ROW, first)
    store(strip, row * ROW + LANES, second)
