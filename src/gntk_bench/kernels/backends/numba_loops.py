"""The compiled loops of the numba back end.

A pair of panels is walked in strips of `LANES` columns. For each strip, one pass finishes the
block's aggregation along the rows, applies the ReLU layers, pools, and starts the next block's
aggregation along the same rows. It stores that transposed, so the two panels swap roles, and the
next pass again needs only whole rows of a strip. A strip stays in cache throughout.
"""

from typing import Any, NamedTuple

import numpy as np

from gntk_bench.kernels.backends import simd
from gntk_bench.kernels.backends.numba_relu import fitted_block, relu
from gntk_bench.kernels.backends.numba_rows import product, set_columns
from gntk_bench.kernels.backends.simd import LANES, load, store
from gntk_bench.kernels.backends.tables import Tables
from gntk_bench.kernels.engine.compiling import compiled, inline

ROW = 2 * LANES  # a row of a strip holds Sigma's lanes, then Theta's


class Recursion(NamedTuple):
    """What is the same for every tile."""

    rules: int
    layers: int
    relu_share: float
    pooled_lane: int  # where in a strip's row the matrix to pool starts
    fitted: np.ndarray  # the terms for `fitted_block`, if it stands in for the layers; or empty


class Scratch(NamedTuple):
    """One thread's working memory. The arrays are flat, and laid out as noted."""

    halves: np.ndarray  # [2, strips, rules, rows, ROW]: aggregated on one side; read one, write one
    strip: np.ndarray  # [rows, ROW]
    inputs: np.ndarray  # [width, LANES]: a strip's input features, dense; zero between uses
    partial: np.ndarray  # [row pieces / LANES, columns, LANES]: Theta, pooled along the rows


@compiled
def pool_tile(
    rows: Tables,
    cols: Tables,
    bounds: tuple[int, int, int, int],
    on_diagonal: bool,
    recursion: Recursion,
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
                _sweep(*down, *across, block, recursion, scratch)
                target = pooled[block, corner[0] :, corner[1] :]
                target = target.T if block % 2 else target
                _pool_columns(*down, *across, block, scratch, target)
                down, across = across, down


@inline
def _sweep(
    rows: Tables,
    row_panel: int,
    cols: Tables,
    col_panel: int,
    block: int,
    recursion: Recursion,
    scratch: Scratch,
) -> None:
    """One block for one pair of panels, up to the pooling of its columns."""
    left, width = _span(cols, block, col_panel)
    half = len(scratch.halves) // 2
    reading, writing = block % 2 * half, (block + 1) % 2 * half
    for col in range(0, width, LANES):
        if block == 0:
            set_columns(cols, left + col, LANES, scratch.inputs, True)
        if len(recursion.fitted):
            _all_layers(rows, row_panel, recursion, scratch)
        else:
            used = cols.filled[block, col_panel] - col
            for layer in range(recursion.layers):
                where = block, layer, row_panel, left + col, used
                _layer(rows, cols, where, recursion, reading, col // LANES, scratch)
        if block == 0:
            set_columns(cols, left + col, LANES, scratch.inputs, False)
        _pool_rows(rows, block, row_panel, recursion.pooled_lane, col, width, scratch)
        if block + 1 < len(rows.offsets):
            origin = writing + col * ROW
            _spread(rows, block + 1, row_panel, recursion.rules, origin, width, scratch)


@inline
def _layer(
    rows: Tables,
    cols: Tables,
    where: tuple[int, int, int, int, int],
    recursion: Recursion,
    reading: int,
    strip_number: int,
    scratch: Scratch,
) -> None:
    """One ReLU layer on a strip. A block's first layer also finishes the aggregation."""
    block, layer, panel, col, used = where
    halves, strip, inputs, _ = scratch
    rules = recursion.rules
    top, slots = rows.offsets[block, panel], rows.offsets[block, -1]
    first_hop, biased = rows.first_hop[block] + top, rows.bias.shape[1] > 0
    source_top, source_height = _span(rows, max(block - 1, 0), panel)
    origin = reading + (strip_number * rules * source_height - source_top) * ROW
    zero = simd.zeros(strip)

    for row in range(rows.filled[block, panel]):
        if layer > 0:
            sigma, theta = load(strip, row * ROW), load(strip, row * ROW + LANES)
        elif block == 0:
            sigma = theta = product(rows, first_hop + row, inputs, 0, LANES)
        else:
            sigma, theta = _add_products(rows, first_hop + row, halves, origin, zero, zero)
            for rule in range(1, rules):
                hop, start = first_hop + rule * slots + row, origin + rule * source_height * ROW
                sigma, theta = _add_products(rows, hop, halves, start, sigma, theta)
        if biased:
            gain = rows.gain[block, layer, top + row] * load(cols.gain[block, layer], col)
            bias = rows.bias[block, layer, top + row] * load(cols.bias[block, layer], col)
            sigma, theta = gain * sigma + bias, gain * theta + bias
        sigma, slope = relu(sigma, used, recursion.relu_share)
        store(strip, row * ROW, sigma)
        store(strip, row * ROW + LANES, theta * slope + sigma)


@inline
def _all_layers(rows: Tables, panel: int, recursion: Recursion, scratch: Scratch) -> None:
    """An architecture's only block on a strip, through one polynomial."""
    top, height = rows.offsets[0, panel], rows.filled[0, panel]
    for row in range(height):
        correlation = product(rows, top + row, scratch.inputs, 0, LANES)
        store(scratch.strip, row * ROW + recursion.pooled_lane, correlation)
    for row in range(height):
        place = row * ROW + recursion.pooled_lane
        store(scratch.strip, place, fitted_block(load(scratch.strip, place), recursion.fitted))


@inline
def _spread(
    rows: Tables, block: int, panel: int, rules: int, origin: int, width: int, scratch: Scratch
) -> None:
    """Aggregate a strip's rows for `block`, four at a time, and store them as columns."""
    halves, strip, _, _ = scratch
    top, height = _span(rows, block, panel)
    source = -rows.offsets[block - 1, panel] * ROW
    zero = simd.zeros(strip)
    for rule in range(rules):
        first_hop = rows.first_hop[block] + rule * rows.offsets[block, -1] + top
        for row in range(0, height, 4):
            a = _add_products(rows, first_hop + row, strip, source, zero, zero)
            b = _add_products(rows, first_hop + row + 1, strip, source, zero, zero)
            c = _add_products(rows, first_hop + row + 2, strip, source, zero, zero)
            d = _add_products(rows, first_hop + row + 3, strip, source, zero, zero)
            goal = origin + (row // LANES * rules + rule) * width * ROW + row % LANES
            simd.store_columns(halves, goal, ROW, (a[0], b[0], c[0], d[0]))
            simd.store_columns(halves, goal + LANES, ROW, (a[1], b[1], c[1], d[1]))


@inline
def _pool_rows(
    rows: Tables, block: int, panel: int, lane: int, col: int, width: int, scratch: Scratch
) -> None:
    """Pool a strip's rows, and store each piece as a column of `partial`."""
    origin = lane - rows.offsets[block, panel] * ROW
    pooling = rows.first_pool[block] + rows.first_piece[panel]
    pieces = rows.first_piece[panel + 1] - rows.first_piece[panel]
    a = b = c = d = simd.zeros(scratch.strip)
    for piece in range(-(-pieces // 4) * 4):
        a, b, c = b, c, d
        if piece < pieces:
            d = product(rows, pooling + piece, scratch.strip, origin, ROW)
        if piece % 4 == 3:
            goal = (piece // LANES * width + col) * LANES + piece % LANES - 3
            simd.store_columns(scratch.partial, goal, LANES, (a, b, c, d))


@inline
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
        origin = (first // LANES * width - left) * LANES
        for j in range(cols.first_piece[col_panel + 1] - cols.first_piece[col_panel]):
            store(scratch.strip, 0, product(cols, pooling + j, scratch.partial, origin, LANES))
            for i in range(min(LANES, pieces - first)):
                target[first + i, j] = scratch.strip[i]


@inline
def _add_products(
    side: Tables, row: int, strip: np.ndarray, origin: int, sigma: Any, theta: Any
) -> tuple[Any, Any]:
    """`product` for both halves of a strip at once."""
    entry, end = side.pointers[np.uint64(row)], side.pointers[np.uint64(row + 1)]
    while entry < end:
        source = origin + side.sources[entry] * ROW
        sigma = sigma + side.weights[entry] * load(strip, source)
        theta = theta + side.weights[entry] * load(strip, source + LANES)
        entry = simd.successor(entry)
    return sigma, theta


@inline
def _span(side: Tables, block: int, panel: int) -> tuple[int, int]:
    """A panel's first slot in a block, and how many it has."""
    return side.offsets[block, panel], side.offsets[block, panel + 1] - side.offsets[block, panel]
