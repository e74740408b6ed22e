"""The compiled loops of a network's layers, on a CPU.

Each loop sees one network and adds in a fixed order. Inner loops run along a row, so they are
vectorised without reordering any sum. A `slope` is the ReLU's below zero, in the arrays' type.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numba
import numpy as np
from numpy import ndarray

#: `nn.BatchNorm1d`'s defaults.
NORM_EPS, NORM_MOMENTUM = 1e-5, 0.1


class Rows(NamedTuple):
    """A CSR matrix's arrays. Unsigned columns spare each look-up the test for a negative index."""

    pointers: ndarray
    columns: ndarray
    values: ndarray


# NumPy's error model gives NaN where Python's would raise, and a network may diverge.
_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True}

#: For functions that only compiled code calls. They are cached as part of their callers.
inner = numba.njit(no_cpython_wrapper=True, **_OPTIONS)


def compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    try:
        return numba.njit(function, nogil=True, cache=True, **_OPTIONS)
    except RuntimeError:  # neither the package's folder nor the user's cache is writable
        return numba.njit(function, nogil=True, **_OPTIONS)


@inner
def aggregate(matrix: Rows, is_max: ndarray, h: ndarray) -> ndarray:
    """`matrix @ h`. Row r has a maximum for its sum where `is_max[r % len(is_max)]`."""
    (pointers, columns, values), width = matrix, h.shape[1]
    out = np.empty((len(pointers) - 1, width), h.dtype)
    for row in range(len(out)):
        first, stop, take_max = pointers[row], pointers[row + 1], is_max[row % len(is_max)]
        if first == stop:
            for j in range(width):
                out[row, j] = 0
        for entry in range(first, stop):
            source, value = columns[entry], values[entry]
            if entry == first:
                for j in range(width):
                    out[row, j] = value * h[source, j]
            elif take_max:
                for j in range(width):
                    out[row, j] = np.maximum(out[row, j], value * h[source, j])
            else:
                for j in range(width):
                    out[row, j] += value * h[source, j]
    return out


@inner
def aggregate_backward(
    matrix: Rows, is_max: ndarray, h: ndarray, out_gradient: ndarray, h_gradient: ndarray
) -> None:
    """Adds to `h_gradient`. Terms that tie for a maximum share its gradient, as in torch."""
    (pointers, columns, values), width = matrix, h.shape[1]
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


@inner
def normalise(
    z: ndarray,
    counts: ndarray,
    scale: ndarray,
    shift: ndarray,
    running: ndarray,
    training: bool,
    slope: float,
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
            out[row, j] = slope * value if value < zero else value
    return inverse_std


@inner
def normalise_backward(
    gradient: ndarray,
    standardised: ndarray,
    out: ndarray,
    counts: ndarray,
    scale: ndarray,
    inverse_std: ndarray,
    slope: float,
    scale_gradient: ndarray,
    shift_gradient: ndarray,
) -> None:
    """Turns `out`'s gradient into `z`'s in place, and adds to the other two, which start at zero.

    A row's gradient is the sum of its nodes'.
    """
    rows, width = out.shape
    nodes, zero, factor = 0.0, out.dtype.type(0), np.empty_like(scale)
    for j in range(width):
        factor[j] = scale[j] * inverse_std[j]
    for row in range(rows):
        nodes += counts[row]
        for j in range(width):
            value = gradient[row, j]
            gradient[row, j] = value if out[row, j] > zero else slope * value
        for j in range(width):
            shift_gradient[j] += gradient[row, j]
            scale_gradient[j] += gradient[row, j] * standardised[row, j]
    for row in range(rows):
        share = out.dtype.type(counts[row] / nodes)
        for j in range(width):
            through_moments = shift_gradient[j] + standardised[row, j] * scale_gradient[j]
            gradient[row, j] = factor[j] * (gradient[row, j] - share * through_moments)


@inner
def rectify(z: ndarray, bias: ndarray, bias_factor: float, gain: float, slope: float) -> None:
    """`z = gain * relu(z + bias_factor * bias)`. An empty `bias` is none."""
    on_bias, on_all, zero = z.dtype.type(bias_factor), z.dtype.type(gain), z.dtype.type(0)
    for row in range(len(z)):
        for j in range(len(bias)):
            z[row, j] += on_bias * bias[j]
        for j in range(z.shape[1]):
            value = z[row, j]
            z[row, j] = on_all * (slope * value if value < zero else value)


@inner
def rectify_backward(
    gradient: ndarray,
    out: ndarray,
    bias_factor: float,
    gain: float,
    slope: float,
    bias_gradient: ndarray,
) -> None:
    """Turns `out`'s gradient into `z`'s in place, and adds to the bias's."""
    on_bias, on_all, zero = out.dtype.type(bias_factor), out.dtype.type(gain), out.dtype.type(0)
    for row in range(len(out)):
        for j in range(out.shape[1]):
            value = on_all * gradient[row, j]
            gradient[row, j] = value if out[row, j] > zero else slope * value
        for j in range(len(bias_gradient)):
            bias_gradient[j] += on_bias * gradient[row, j]


@inner
def head(pooled: ndarray, weight: ndarray, bias: ndarray) -> ndarray:
    """`pooled @ weight.T + bias`. An empty `bias` is none."""
    term = np.empty((len(pooled), len(weight)), pooled.dtype)
    for row in range(len(pooled)):
        for k in range(len(weight)):
            total = bias[k] if len(bias) else pooled.dtype.type(0)
            for j in range(weight.shape[1]):
                total += pooled[row, j] * weight[k, j]
            term[row, k] = total
    return term


@inner
def head_backward(
    of_term: ndarray, pooled: ndarray, weight: ndarray, of_weight: ndarray, of_bias: ndarray
) -> ndarray:
    """Returns `pooled`'s gradient, and adds to the weight's and the bias's."""
    of_pooled = np.zeros(pooled.shape, pooled.dtype)
    for row in range(len(pooled)):
        for k in range(len(of_bias)):
            of_bias[k] += of_term[row, k]
        for k in range(len(weight)):
            factor = of_term[row, k]
            for j in range(weight.shape[1]):
                of_weight[k, j] += factor * pooled[row, j]
            for j in range(weight.shape[1]):
                of_pooled[row, j] += factor * weight[k, j]
    return of_pooled


@inner
def drop(array: ndarray, mask: ndarray) -> None:
    """Multiplies `array` by `mask`, which is flat and may run on beyond it."""
    flat = array.reshape(array.size)
    for k in range(len(flat)):
        flat[k] *= mask[k]
