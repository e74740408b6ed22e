"""Ragged ranges and block-diagonal matrices, the form in which many graphs are held at once."""

import warnings

import numpy as np
import torch
from scipy.sparse import csr_array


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
    rows = matrix[source]
    lengths = np.zeros(height, dtype=np.int64)
    lengths[target] = np.diff(rows.indptr)
    pointers = offsets_of(lengths).astype(rows.indptr.dtype)
    return csr_array((rows.data, rows.indices, pointers), shape=(height, matrix.shape[1]))


def move_blocks(matrix: csr_array, source: np.ndarray, target: np.ndarray, size: int) -> csr_array:
    """`move_rows` for whole blocks of a block-diagonal matrix, whose columns move with them."""
    rows = move_rows(matrix, source, target, size)
    shift = (target - source).astype(rows.indices.dtype)
    columns = rows.indices + np.repeat(shift, np.diff(rows.indptr)[target])
    return csr_array((rows.data, columns, rows.indptr), shape=(size, size))


def diagonal_block(matrix: csr_array, start: int, stop: int) -> csr_array:
    """`matrix[start:stop, start:stop]` where that cuts no block, without searching the rows."""
    pointers = matrix.indptr[start : stop + 1]
    entries = slice(pointers[0], pointers[-1])
    arrays = matrix.data[entries], matrix.indices[entries] - int(start), pointers - pointers[0]
    return csr_array(arrays, shape=(stop - start, stop - start))


def to_torch(matrix: csr_array, device: torch.device, dtype: torch.dtype) -> torch.Tensor:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sparse CSR tensor support is in beta")
        return torch.sparse_csr_tensor(
            torch.as_tensor(matrix.indptr, dtype=torch.int32, device=device),
            torch.as_tensor(matrix.indices, dtype=torch.int32, device=device),
            torch.as_tensor(matrix.data, dtype=dtype, device=device),
            size=matrix.shape,
            check_invariants=False,
        )
