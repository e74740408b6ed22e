"""Merging a sparse matrix's columns: nodes into classes, classes into slots.

It is a product with a matrix that has one entry a row. SciPy's general product takes several
times as long, and would be most of the set-up.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from gntk_bench.kernels.engine.compiling import compiled
from gntk_bench.sparse import offsets_of
from gntk_bench.threads import map_in_threads, share_out, workers_for


class Merger(NamedTuple):
    """Column j, times `weights[j]`, is added to column `targets[j]` of `width`."""

    targets: np.ndarray
    weights: np.ndarray
    width: int


class _Arrays(NamedTuple):
    values: np.ndarray
    columns: np.ndarray
    pointers: np.ndarray


def merge_columns(matrix: csr_array, rows: np.ndarray, merger: Merger) -> csr_array:
    """`matrix[rows]`, merged. A row's columns come in the order in which it first reaches them."""
    source = _Arrays(
        values=matrix.data.astype(np.float64, copy=False),
        columns=matrix.indices.astype(np.int32, copy=False),
        pointers=matrix.indptr.astype(np.int64, copy=False),
    )

    def merge(span: range) -> _Arrays:
        picked = rows[span.start : span.stop]
        most = (source.pointers[picked + 1] - source.pointers[picked]).sum()
        part = _Arrays(np.empty(most), np.empty(most, np.int32), np.zeros(len(span) + 1, np.int64))
        _merge(source, picked, merger, part, np.zeros(merger.width, np.int64))
        entries = part.pointers[-1]
        return _Arrays(part.values[:entries], part.columns[:entries], part.pointers)

    workers = workers_for(len(rows))
    parts = list(map_in_threads(merge, share_out(len(rows), workers), workers))
    values, columns, pointers = parts[0] if workers == 1 else _join(parts)
    if pointers[-1] <= np.iinfo(np.int32).max:  # or SciPy would widen the columns to match
        pointers = pointers.astype(np.int32)
    return csr_array((values, columns, pointers), shape=(len(rows), merger.width))


def _join(parts: list[_Arrays]) -> _Arrays:
    values, columns, pointers = zip(*parts, strict=True)
    lengths = np.concatenate([np.diff(part) for part in pointers])
    return _Arrays(np.concatenate(values), np.concatenate(columns), offsets_of(lengths))


@compiled
def _merge(
    source: _Arrays, rows: np.ndarray, merger: Merger, merged: _Arrays, ends: np.ndarray
) -> None:
    """`ends` holds, for each merged column, the place after its latest entry."""
    count = 0
    for number in range(len(rows)):
        start = count
        for entry in range(source.pointers[rows[number]], source.pointers[rows[number] + 1]):
            column = source.columns[entry]
            target, value = merger.targets[column], source.values[entry] * merger.weights[column]
            if ends[target] > start:
                merged.values[ends[target] - 1] += value
            else:
                merged.values[count], merged.columns[count] = value, target
                count += 1
                ends[target] = count
        merged.pointers[number + 1] = count
