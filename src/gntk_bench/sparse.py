"""Ragged ranges and block-diagonal matrices, the form in which many graphs are held at once."""

import warnings

import numpy as np
import torch
from scipy import sparse
from scipy.sparse import csr_array

from gntk_bench.threads import map_in_threads, share_out, workers_for


def offsets_of(sizes: np.ndarray | list[int]) -> np.ndarray:
    """Where each of several consecutive ranges starts, followed by where the last one ends."""
    offsets = np.zeros(len(sizes) + 1, dtype=np.int64)
    np.cumsum(sizes, out=offsets[1:])
    return offsets


def owners_of(offsets: np.ndarray) -> np.ndarray:
    """The number of the range that each element lies in."""
    return np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))


def ranges(starts: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """`arange(start, start + size)` for each pair, concatenated."""
    offsets = offsets_of(sizes)
    return np.repeat(starts - offsets[:-1], sizes) + np.arange(offsets[-1])


def indicator(columns: np.ndarray, width: int) -> csr_array:
    """One row for each entry of `columns`, with a one in that column."""
    count = len(columns)
    return csr_array((np.ones(count), columns, np.arange(count + 1)), shape=(count, width))


def move_rows(matrix: csr_array, source: np.ndarray, target: np.ndarray, height: int) -> csr_array:
    """Put row `source[i]` at `target[i]`, which ascends. Other rows are empty."""
    return place_rows(matrix[source], target, height)


def place_rows(rows: csr_array, target: np.ndarray, height: int) -> csr_array:
    """`move_rows` for all the rows, in their order. The result shares their entries."""
    lengths = np.zeros(height, dtype=np.int64)
    lengths[target] = np.diff(rows.indptr)
    pointers = offsets_of(lengths).astype(rows.indptr.dtype)
    return csr_array((rows.data, rows.indices, pointers), shape=(height, rows.shape[1]))


def move_blocks(matrix: csr_array, source: np.ndarray, target: np.ndarray, size: int) -> csr_array:
    """`move_rows` for whole blocks of a block-diagonal matrix, whose columns move with them."""
    rows = move_rows(matrix, source, target, size)
    shift = (target - source).astype(rows.indices.dtype)
    columns = rows.indices + np.repeat(shift, np.diff(rows.indptr)[target])
    return csr_array((rows.data, columns, rows.indptr), shape=(size, size))


def block_of(matrix: csr_array, rows: range, cols: range) -> csr_array:
    """`matrix[rows, cols]` without a search, for rows that have no entry outside `cols`."""
    pointers = matrix.indptr[rows.start : rows.stop + 1]
    entries = slice(pointers[0], pointers[-1])
    # SciPy sorts a matrix in place at will, which would move shared values to other columns.
    values = matrix.data[entries].copy()
    arrays = values, matrix.indices[entries] - cols.start, pointers - pointers[0]
    return csr_array(arrays, shape=(len(rows), len(cols)))


def rows_times(matrix: csr_array, rows: np.ndarray, factor: csr_array) -> csr_array:
    """`matrix[rows] @ factor`, in threads."""

    def multiply(span: range) -> csr_array:
        return matrix[rows[span.start : span.stop]] @ factor

    workers = workers_for(len(rows))
    parts = list(map_in_threads(multiply, share_out(len(rows), workers), workers))
    return parts[0] if workers == 1 else sparse.vstack(parts, format="csr")


def to_torch(matrix: csr_array, device: torch.device, dtype: torch.dtype) -> torch.Tensor:
    return csr_tensor(matrix.indptr, matrix.indices, matrix.data, matrix.shape[1], device, dtype)


def csr_tensor(
    pointers: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
    width: int,
    device: torch.device,
    dtype: torch.dtype,
) -> torch.Tensor:

    def upload(array: np.ndarray, kind: torch.dtype) -> torch.Tensor:
        return torch.as_tensor(array, dtype=kind).to(device, non_blocking=True)

    return torch.sparse_csr_tensor(
        upload(pointers, torch.int32),
        upload(columns, torch.int32),
        upload(values, dtype),
        size=(len(pointers) - 1, width),
        check_invariants=False,
    )


# torch says once a process that CSR tensors are in beta. Filters are not safe in threads, so the
# warning is spent here.
with warnings.catch_warnings(action="ignore"):
    to_torch(csr_array((1, 1)), torch.device("cpu"), torch.float32)


# MKL and cuSPARSE ignore what a result held. Torch's own loop, in 2.6, multiplies it by zero,
# which keeps a NaN.
_CPU_OVERWRITES = torch.backends.mkl.is_available()


def sparse_product(matrix: torch.Tensor, dense: torch.Tensor) -> torch.Tensor:
    """`matrix @ dense`, without first filling the result with zeros where that is safe."""
    allocate = dense.new_empty if dense.is_cuda or _CPU_OVERWRITES else dense.new_zeros
    result = allocate(matrix.shape[0], dense.shape[1])
    return torch.addmm(result, matrix, dense, beta=0, out=result)


def inverse(values: np.ndarray) -> np.ndarray:
    """One over each scale, and zero for zero: what has no variance passes nothing on."""
    return np.divide(1.0, values, out=np.zeros_like(values), where=values > 0)
