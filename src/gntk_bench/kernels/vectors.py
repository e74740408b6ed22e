"""Gram matrices of graphs that are given as vectors."""

import numpy as np
from scipy.sparse import csr_array

from gntk_bench.sparse import offsets_of, ranges

_DENSE_SHARE = 0.03  # a column that this share of the rows has is quicker in a dense product
_DENSE_ENTRIES = 2**24


def inner_products(vectors: csr_array) -> np.ndarray:
    """`vectors @ vectors.T`, dense."""
    count, columns = vectors.shape[0], vectors.tocsc()
    is_common = np.diff(columns.indptr) > _DENSE_SHARE * count
    rare, common = columns[:, ~is_common], columns[:, is_common]
    gram = (rare.tocsr() @ rare.T).toarray()
    step = max(1, _DENSE_ENTRIES // count)
    for start in range(0, common.shape[1], step):
        dense = common[:, start : start + step].toarray()
        gram += dense @ dense.T
    return gram


def in_unary(counts: csr_array) -> csr_array:
    """Written in unary, two counts have their minimum as their inner product."""
    starts = offsets_of(counts.max(axis=0).toarray().astype(np.int64))
    lengths = counts.data.astype(np.int64)
    columns, pointers = ranges(starts[counts.indices], lengths), offsets_of(lengths)
    arrays = np.ones(len(columns)), columns, pointers[counts.indptr]
    return csr_array(arrays, shape=(counts.shape[0], starts[-1]))


def distances(products: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """From vectors' inner products and squared lengths. What is only rounding becomes zero."""
    lengths = rows[:, None] + columns
    squared = lengths - 2 * products
    return np.sqrt(np.where(squared > 1e-14 * lengths, squared, 0))


def median_distance(apart: np.ndarray) -> float:
    """Of those that are not zero, so that many duplicates cannot make a bandwidth vanish."""
    return float(np.median(apart[apart > 0])) if apart.any() else 1.0
