"""Several networks' batches as one, with each network's rows padded to the most that any has.

On a GPU this is most of a step's time, so the matrices are put together in compiled code.
"""

from collections.abc import Sequence

import numpy as np
import torch

from gntk_bench.networks.batches import Operator
from gntk_bench.networks.colour_batches import ColourBatch, ColourBatcher
from gntk_bench.networks.layout import Layout
from gntk_bench.networks.loops import Rows, compiled
from gntk_bench.sparse import csr_tensor, offsets_of, ranges


class PaddedBatch:
    """On the device. Padding counts for no nodes, and nothing reads it.

    Attributes:
        features: `[networks, colours, features]`.
        rules: for each block, the networks' matrices on a diagonal.
        counts: for each block, `[networks, 1, colours]`.
        parents: for each block, `[networks, colours]` rows of the state before, if eps is learnt.
        readouts: `[networks * examples, networks * colours]`, for each depth that is read out.
        real: which of the `networks * examples` outputs are not padding.
    """

    def __init__(
        self, batches: Sequence[ColourBatch], batcher: ColourBatcher, layout: Layout
    ) -> None:
        self._device, self._dtype, self.is_max = batcher.device, batcher.dtype, batcher.is_max
        networks, run = np.arange(len(batches)), len(self.is_max)
        starts = np.stack([batch.starts for batch in batches])
        sizes, examples = np.diff(starts), np.array([batch.examples for batch in batches])
        heights = sizes.max(axis=0)
        self.features = self._upload(pad([batch.features for batch in batches]))
        self.real = self._upload(ranges(examples.max() * networks, examples))

        self.rules, self.counts, self.parents = [], [], []
        rules, first_rows = _join([batch.rules for batch in batches])
        for depth in range(1, len(heights)):
            firsts = first_rows + run * starts[:, depth]
            self.rules.append(
                self._operator(rules, firsts, run * sizes[:, depth], heights[depth - 1])
            )
            own = list(
                zip(batches, map(slice, starts[:, depth], starts[:, depth + 1]), strict=True)
            )
            self.counts.append(self._upload(pad([x.counts[rows] for x, rows in own])[:, None]))
            if "eps" in layout.shapes:
                parents = pad([x.parents[rows] for x, rows in own])
                self.parents.append(self._upload(parents + heights[depth - 1] * networks[:, None]))
        readouts, first_rows = _join([batch.readouts for batch in batches])
        self.readouts = {
            depth: self._operator(readouts, first_rows + depth * examples, examples, heights[depth])
            for depth in layout.heads
        }

    def _upload(self, array: np.ndarray) -> torch.Tensor:
        return torch.from_numpy(array).to(self._device, non_blocking=True)

    def _operator(self, rows: Rows, firsts: np.ndarray, sizes: np.ndarray, width: int) -> Operator:
        height, columns = len(sizes) * sizes.max(), len(sizes) * width
        transposed = _transpose(_diagonal(rows, firsts, sizes, width), columns)
        # A CSR tensor needs each row's columns in order, and transposing back sorts them.
        return Operator(
            self._sparse(_transpose(transposed, height), columns), self._sparse(transposed, height)
        )

    def _sparse(self, rows: Rows, width: int) -> torch.Tensor:
        return csr_tensor(
            rows.pointers, rows.columns, rows.values, width, self._device, self._dtype
        )


def pad(arrays: Sequence[np.ndarray]) -> np.ndarray:
    """`np.stack`, with zeros after the shorter ones."""
    shape = len(arrays), max(map(len, arrays)), *arrays[0].shape[1:]
    stacked = np.zeros(shape, dtype=arrays[0].dtype)
    for target, array in zip(stacked, arrays, strict=True):
        target[: len(array)] = array
    return stacked


def _join(matrices: list[Rows]) -> tuple[Rows, np.ndarray]:
    """The matrices one below another, each followed by an empty row; and where each starts."""
    pointers, columns, values = map(np.concatenate, zip(*matrices, strict=True))
    heights = [len(matrix.pointers) for matrix in matrices]
    pointers += np.repeat(offsets_of([len(matrix.values) for matrix in matrices])[:-1], heights)
    return Rows(pointers, columns, values), offsets_of(heights)[:-1]


@compiled
def _diagonal(matrix: Rows, firsts: np.ndarray, sizes: np.ndarray, width: int) -> Rows:
    """Block k is the `sizes[k]` rows from `firsts[k]`, padded to the tallest and to `width`."""
    pointers, columns, values = matrix
    height, entries = 0, 0
    for k, first in enumerate(firsts):
        height = max(height, sizes[k])
        entries += pointers[first + sizes[k]] - pointers[first]
    starts, count = np.zeros(len(firsts) * height + 1, np.int32), 0
    moved, kept = np.empty(entries, np.int32), np.empty(entries, values.dtype)
    for k, first in enumerate(firsts):
        for row in range(height):
            end = pointers[first + min(row + 1, sizes[k])]
            starts[k * height + row + 1] = count + end - pointers[first]
        for entry in range(pointers[first], pointers[first + sizes[k]]):
            moved[count], kept[count] = columns[entry] + k * width, values[entry]
            count += 1
    return Rows(starts, moved, kept)


@compiled
def _transpose(matrix: Rows, width: int) -> Rows:
    pointers, columns, values = matrix
    # Entry c + 1 is where column c's next value goes, and so ends up where that column ends.
    starts = np.zeros(width + 2, np.int32)
    for column in columns:
        starts[column + 2] += 1
    for column in range(width):
        starts[column + 2] += starts[column + 1]
    rows, moved = np.empty(len(values), np.int32), np.empty(len(values), values.dtype)
    for row in range(len(pointers) - 1):
        for entry in range(pointers[row], pointers[row + 1]):
            place = starts[columns[entry] + 1]
            starts[columns[entry] + 1] += 1
            rows[place], moved[place] = row, values[entry]
    return Rows(starts[:-1], rows, moved)
