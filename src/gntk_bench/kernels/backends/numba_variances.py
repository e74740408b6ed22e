"""Each piece against itself, one at a time, in compiled code."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse import csr_array

from gntk_bench.architecture import Architecture
from gntk_bench.kernels.backends import simd
from gntk_bench.kernels.backends.numba_relu import relu
from gntk_bench.kernels.backends.numba_rows import product, set_columns
from gntk_bench.kernels.backends.simd import LANES, load, store
from gntk_bench.kernels.engine.compiling import compiled, inline
from gntk_bench.kernels.engine.pieces import Pieces
from gntk_bench.threads import map_in_threads, share_out

_PARTS_PER_WORKER = 8  # pieces differ in size, so equal shares would not end together


class _Matrix(NamedTuple):
    pointers: np.ndarray
    sources: np.ndarray
    weights: np.ndarray


class _Layers(NamedTuple):
    number: int
    bias: float  # its variance
    relu_share: float


class _Scratch(NamedTuple):
    """One thread's working memory. Matrices are flat, with rows padded to a multiple of `LANES`."""

    sigma: np.ndarray
    turned: np.ndarray  # for each rule in turn, Sigma aggregated on one side and transposed
    following: np.ndarray  # the next block's Sigma
    std: np.ndarray
    shrink: np.ndarray  # one over `std`, or zero
    inputs: np.ndarray  # [width, LANES]: some classes' inputs, dense; zero between uses


def later_variances(pieces: Pieces, arch: Architecture, workers: int) -> np.ndarray:
    inputs, rules = _unsigned(pieces.inputs), _unsigned(sparse.vstack(pieces.rules, format="csr"))
    found = np.empty((arch.blocks - 1, pieces.offsets[-1]))
    layers = _Layers(arch.mlp_layers, float(arch.bias_std) ** 2, arch.relu_share)

    def recurse(span: range) -> None:
        offsets = pieces.offsets[span.start : span.stop + 1]
        side = -(-np.diff(offsets).max() // LANES) * LANES
        dense = np.zeros(pieces.inputs.shape[1] * LANES)
        sigma, turned, following = np.zeros((3, side * side))
        scratch = _Scratch(sigma, turned, following, np.zeros(side), np.zeros(side), dense)
        recurse_pieces(offsets, inputs, rules, layers, scratch, found)

    count = len(pieces.sizes)
    parts = share_out(count, 1 if workers == 1 else min(count, _PARTS_PER_WORKER * workers))
    list(map_in_threads(recurse, parts, workers))
    return found


def _unsigned(matrix: csr_array) -> _Matrix:
    weights = np.asarray(matrix.data, dtype=np.float64)
    return _Matrix(matrix.indptr.astype(np.uint64), matrix.indices.astype(np.uint32), weights)


@compiled
def recurse_pieces(
    offsets: np.ndarray,
    inputs: _Matrix,
    rules: _Matrix,
    layers: _Layers,
    scratch: _Scratch,
    found: np.ndarray,
) -> None:
    """Fill these pieces' columns of `found`. `rules` holds each rule's rows in turn."""
    for piece in range(len(offsets) - 1):
        first, size = offsets[piece], offsets[piece + 1] - offsets[piece]
        stride = -(-size // LANES) * LANES
        _multiply_inputs(inputs, first, size, stride, scratch)
        for block in range(len(found)):
            for _ in range(layers.number):
                _layer(size, stride, layers, scratch)
            _aggregate(rules, found.shape[1], first, size, stride, scratch)
            for row in range(size):
                variance = scratch.sigma[row * stride + row]
                found[block, first + row] = 0.0 if variance < 0 else variance  # NaN must stay


@inline
def _multiply_inputs(
    inputs: _Matrix, first: int, size: int, stride: int, scratch: _Scratch
) -> None:
    for col in range(0, size, LANES):
        set_columns(inputs, first + col, min(LANES, size - col), scratch.inputs, True)
        for row in range(size):
            total = product(inputs, first + row, scratch.inputs, 0, LANES)
            store(scratch.sigma, row * stride + col, total)
        set_columns(inputs, first + col, min(LANES, size - col), scratch.inputs, False)


@inline
def _layer(size: int, stride: int, layers: _Layers, scratch: _Scratch) -> None:
    _, bias, relu_share = layers
    sigma, _, _, std, shrink, _ = scratch
    for row in range(stride):
        variance = sigma[row * stride + row] + bias if row < size else 0.0
        std[row] = 0.0 if variance < 0 else np.sqrt(variance)
        shrink[row] = 1 / std[row] if std[row] > 0 else 0.0
    for row in range(size):
        for col in range(0, size, LANES):
            place = row * stride + col
            correlation = (load(sigma, place) + bias) * shrink[row] * load(shrink, col)
            following, _ = relu(correlation, size - col, relu_share)
            store(sigma, place, following * std[row] * load(std, col))


@inline
def _aggregate(
    rules: _Matrix, classes: int, first: int, size: int, stride: int, scratch: _Scratch
) -> None:
    """Replace Sigma by the sum over rules of P Sigma P^T."""
    sigma, turned, following, _, _, _ = scratch
    zero = simd.zeros(sigma)
    for top in range(first, len(rules.pointers) - 1, classes):
        for col in range(0, size, LANES):
            a = b = c = d = zero
            for row in range(stride):
                a, b, c, d = b, c, d, zero
                if row < size:
                    d = product(rules, top + row, sigma, col - first * stride, stride)
                if row % 4 == 3:
                    simd.store_columns(turned, col * stride + row - 3, stride, (a, b, c, d))
        last = top + classes >= len(rules.pointers) - 1
        for row in range(size):
            for col in range(0, size, LANES):
                total = product(rules, top + row, turned, col - first * stride, stride)
                if top > first:
                    total = total + load(following, row * stride + col)
                store(sigma if last else following, row * stride + col, total)
