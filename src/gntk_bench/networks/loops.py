"""The compiled loops that cut a batch of colours, and take a network through it on a CPU.

Each loop sees one network and adds in a fixed order. Inner loops run along a row, so they are
vectorised without reordering any sum. A sparse matrix comes as CSR's three arrays.
"""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numpy import ndarray

#: `nn.BatchNorm1d`'s defaults.
NORM_EPS, NORM_MOMENTUM = 1e-5, 0.1


def _cached(function: Callable[..., Any]) -> Callable[..., Any]:
    options = {"nogil": True, "error_model": "numpy"}  # a diverged network must raise nothing
    try:
        return numba.njit(function, cache=True, **options)
    except RuntimeError:  # neither the package's folder nor the user's cache is writable
        return numba.njit(function, **options)


@_cached
def merge_rows(
    pointers: ndarray, columns: ndarray, values: ndarray, rows: ndarray, places: ndarray
) -> tuple[ndarray, ndarray]:
    """The sum of `rows`, as its columns and their values.

    `places` gets each of those columns' position in the result. It need not be cleared first.
    """
    most = 0
    for row in rows:
        most += pointers[row + 1] - pointers[row]
    found, sums, count = np.empty(most, np.int64), np.empty(most, values.dtype), 0
    for row in rows:
        for entry in range(pointers[row], pointers[row + 1]):
            column = columns[entry]
            place = places[column]
            if place < count and found[place] == column:
                sums[place] += values[entry]
            else:
                places[column], found[count], sums[count] = count, column, values[entry]
                count += 1
    return found[:count], sums[:count]


@_cached
def cut_rows(
    pointers: ndarray, columns: ndarray, values: ndarray, rows: ndarray, run: int, places: ndarray
) -> tuple[ndarray, ndarray, ndarray]:
    """The `run` rows from `row * run`, for each of `rows`, with column c moved to `places[c]`."""
    starts = np.empty(len(rows) * run + 1, np.int64)
    starts[0] = 0
    for k in range(len(starts) - 1):
        row = rows[k // run] * run + k % run
        starts[k + 1] = starts[k] + pointers[row + 1] - pointers[row]
    moved, kept = np.empty(starts[-1], np.int64), np.empty(starts[-1], values.dtype)
    count = 0
    for row in rows:
        for entry in range(pointers[row * run], pointers[(row + 1) * run]):
            moved[count], kept[count] = places[columns[entry]], values[entry]
            count += 1
    return starts, moved, kept


@_cached
def aggregate(
    pointers: ndarray, columns: ndarray, values: ndarray, is_max: ndarray, h: ndarray, out: ndarray
) -> None:
    """`out = matrix @ h`. Row r has a maximum for its sum where `is_max[r % len(is_max)]`."""
    width = h.shape[1]
    for row in range(len(out)):
        first, stop = pointers[row], pointers[row + 1]
        if first == stop:
            for j in range(width):
                out[row, j] = 0
        for entry in range(first, stop):
            source, value = columns[entry], values[entry]
            if entry == first:
                for j in range(width):
                    out[row, j] = value * h[source, j]
            elif is_max[row % len(is_max)]:
                for j in range(width):
                    out[row, j] = np.maximum(out[row, j], value * h[source, j])
            else:
                for j in range(width):
                    out[row, j] += value * h[source, j]


@_cached
def aggregate_backward(
    pointers: ndarray,
    columns: ndarray,
    values: ndarray,
    is_max: ndarray,
    h: ndarray,
    out_gradient: ndarray,
    h_gradient: ndarray,
) -> None:
    """Adds to `h_gradient`. Terms that tie for a maximum share its gradient, as in torch."""
    width = h.shape[1]
    largest, ties = np.empty(width, h.dtype), np.empty(width, h.dtype)
    for row in range(len(out_gradient)):
        first, stop = pointers[row], pointers[row + 1]
        if not is_max[row % len(is_max)]:
            for entry in range(first, stop):
                source, value = columns[entry], values[entry]
                for j in range(width):
                    h_gradient[source, j] += value * out_gradient[row, j]
            continue
        for entry in range(first, stop):
            for j in range(width):
                term = values[entry] * h[columns[entry], j]
                if entry == first or term > largest[j]:
                    largest[j], ties[j] = term, 1
                elif term == largest[j]:
                    ties[j] += 1
        for entry in range(first, stop):
            source, value = columns[entry], values[entry]
            for j in range(width):
                if value * h[source, j] == largest[j]:
                    h_gradient[source, j] += value * out_gradient[row, j] / ties[j]


@_cached
def normalise(
    z: ndarray,
    counts: ndarray,
    scale: ndarray,
    shift: ndarray,
    running: ndarray,
    training: bool,
    out: ndarray,
) -> ndarray:
    """Batch norm and ReLU, with row r standing for `counts[r]` nodes.

    Standardises `z` in place, and returns one over each column's standard deviation. `running`
    is `[2, width]`: the running mean and variance.
    """
    rows, width = z.shape
    mean, variance = np.zeros(width, z.dtype), np.zeros(width, z.dtype)
    if training:
        nodes = 0.0
        for row in range(rows):
            count = counts[row]
            nodes += count
            for j in range(width):
                mean[j] += count * z[row, j]
        for j in range(width):
            mean[j] /= nodes
        for row in range(rows):
            count = counts[row]
            for j in range(width):
                variance[j] += count * (z[row, j] - mean[j]) * (z[row, j] - mean[j])
        for j in range(width):
            running[0, j] += NORM_MOMENTUM * (mean[j] - running[0, j])
            running[1, j] += NORM_MOMENTUM * (variance[j] / max(nodes - 1, 1) - running[1, j])
            variance[j] /= nodes
    else:
        for j in range(width):
            mean[j], variance[j] = running[0, j], running[1, j]
    inverse_std, zero = np.empty(width, z.dtype), z.dtype.type(0)
    for j in range(width):
        inverse_std[j] = 1 / np.sqrt(variance[j] + NORM_EPS)
    for row in range(rows):
        for j in range(width):
            z[row, j] = (z[row, j] - mean[j]) * inverse_std[j]
        for j in range(width):
            value = z[row, j] * scale[j] + shift[j]
            out[row, j] = zero if value < zero else value  # max() would hide a NaN
    return inverse_std


@_cached
def normalise_backward(
    gradient: ndarray,
    standardised: ndarray,
    out: ndarray,
    counts: ndarray,
    factor: ndarray,
    scale_gradient: ndarray,
    shift_gradient: ndarray,
) -> None:
    """Turns `out`'s gradient into `z`'s in place, and adds to the other two, which start at zero.

    `factor` is the scale over the standard deviation. A row's gradient is the sum of its nodes'.
    """
    rows, width = out.shape
    nodes, zero = 0.0, out.dtype.type(0)
    for row in range(rows):
        nodes += counts[row]
        for j in range(width):
            value = gradient[row, j]
            gradient[row, j] = value if out[row, j] > zero else zero
        for j in range(width):
            shift_gradient[j] += gradient[row, j]
            scale_gradient[j] += gradient[row, j] * standardised[row, j]
    for row in range(rows):
        share = out.dtype.type(counts[row] / nodes)
        for j in range(width):
            through_moments = shift_gradient[j] + standardised[row, j] * scale_gradient[j]
            gradient[row, j] = factor[j] * (gradient[row, j] - share * through_moments)


@_cached
def rectify(z: ndarray, bias: ndarray, gain: float) -> None:
    """`z = gain * relu(z + bias)`."""
    factor, zero = z.dtype.type(gain), z.dtype.type(0)
    for row in range(len(z)):
        for j in range(len(bias)):
            value = z[row, j] + bias[j]
            z[row, j] = zero if value < zero else factor * value


@_cached
def rectify_backward(gradient: ndarray, out: ndarray, gain: float) -> None:
    """Turns `out`'s gradient into `z`'s in place."""
    factor, zero = out.dtype.type(gain), out.dtype.type(0)
    for row in range(len(out)):
        for j in range(out.shape[1]):
            value = factor * gradient[row, j]
            gradient[row, j] = value if out[row, j] > zero else zero
