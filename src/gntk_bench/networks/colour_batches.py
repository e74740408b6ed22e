"""Batches with a row for each Weisfeiler-Lehman colour, and not for each node.

Nodes of one colour at depth d have one hidden state there, across a whole batch. So a network can
compute each state once, if batch norm weights it by the number of its nodes.
"""

from itertools import islice
from typing import NamedTuple

import numpy as np
import torch
from scipy import sparse
from scipy.sparse import csr_array

from gntk_bench.architecture import Architecture
from gntk_bench.graphs import GraphSet
from gntk_bench.networks.loops import Rows, compiled, inner
from gntk_bench.refinement import refine
from gntk_bench.sparse import indicator, offsets_of, owners_of


class ColourBatch(NamedTuple):
    """One network's batch. Its colours are listed by depth, from the input's at depth 0.

    A column or a parent counts from the first colour of its own depth.

    Attributes:
        features: `[colours at depth 0, features]`.
        starts: `[depths + 1]`, where each depth's colours start.
        counts: `[colours]`, how many nodes have each.
        parents: `[colours]`, the colour that each had a depth before.
        rules: `[colours * rules, colours a depth before]`. A colour's rules are consecutive rows,
            so the product, reshaped to a row for each colour, is their concatenation.
        readouts: `[depths * examples, colours at that depth]`; empty rows at depths not read out.
    """

    features: np.ndarray
    starts: np.ndarray
    counts: np.ndarray
    parents: np.ndarray
    rules: Rows
    readouts: Rows
    examples: int


class ColourBatcher:
    """Refines all the graphs once, and then gives any batch of examples.

    A batch's nodes, which batch norm averages over, are those of the graphs that it reads.

    Args:
        readout: `[examples, nodes]`, each node's weight in each example. A batch is some
            positions among its rows.
        device, dtype: those of the networks. Batches are cut on the CPU.

    Attributes:
        is_max: for each rule's matrix, whether its terms go into a maximum and not a sum.
        fan_in: the width of the first layer's input.
    """

    def __init__(
        self,
        graphs: GraphSet,
        arch: Architecture,
        readout: csr_array,
        device: torch.device,
        dtype: torch.dtype,
    ) -> None:
        self.arch, self.readout, self.device, self.dtype = arch, readout, device, dtype
        self._float = torch.empty(0, dtype=dtype).numpy().dtype
        matrices = arch.propagation(graphs)
        parts = len(matrices) // len(arch.rules)
        self.is_max = np.repeat([rule == "max" for rule in arch.rules], parts)
        self.fan_in = len(matrices) * graphs.features.shape[1]

        # For each depth: one node of each colour, and each node's colour.
        rounds = islice(refine(graphs.features, matrices), arch.blocks + 1)
        found = [np.unique(hashes, return_index=True, return_inverse=True) for hashes in rounds]
        firsts = [first for _, first, _ in found]
        starts = offsets_of([len(first) for first in firsts])
        colours = [start + numbers for start, (*_, numbers) in zip(starts, found, strict=False)]
        classes = [indicator(numbers, starts[-1]) for numbers in colours]
        owners = indicator(owners_of(graphs.offsets), len(graphs))

        rules, parents = (
            [csr_array((starts[1] * len(matrices), starts[-1]))],
            [np.arange(starts[1])],
        )
        for depth in range(arch.blocks):
            rules.append(self._quotient(matrices, firsts[depth + 1], classes[depth]))
            parents.append(colours[depth][firsts[depth + 1]])
        unread = csr_array((readout.shape[0], starts[-1]))
        readouts = [
            readout @ members if depth in arch.readout_depths else unread
            for depth, members in enumerate(classes)
        ]
        self._features = graphs.features[firsts[0]].astype(self._float).toarray()
        self._tables = _Tables(
            depths=len(classes),
            run=len(matrices),
            graphs_read=self._rows([abs(readout) @ owners]),
            counts=self._rows([owners.T @ members for members in classes]),
            rules=self._rows(rules),
            readouts=self._rows(readouts),
            parents=np.concatenate(parents),
            graph_places=np.zeros(len(graphs), dtype=np.uint32),
            places=np.zeros(starts[-1], dtype=np.uint32),
        )

    def __call__(self, which: np.ndarray, pool_scale: float = 1.0) -> ColourBatch:
        """The examples at `which`, with their rows of the readout times `pool_scale`."""
        colours, starts, *rest = _cut(self._tables, np.array(which, np.int64), float(pool_scale))
        counts, parents, rules, readouts = rest
        features = self._features[colours[: starts[1]]]
        return ColourBatch(features, starts, counts, parents, rules, readouts, len(which))

    def _quotient(
        self, matrices: list[csr_array], nodes: np.ndarray, before: csr_array
    ) -> csr_array:
        """The rules' rows for `nodes`, with a column for each colour of `before`."""
        parts = []
        for matrix, is_max in zip(matrices, self.is_max, strict=True):
            rows = matrix[nodes]
            if is_max:  # terms of one colour must not be added up
                arrays = rows.data, before.indices[rows.indices], rows.indptr
                parts.append(csr_array(arrays, shape=(len(nodes), before.shape[1])))
            else:
                parts.append(rows @ before)
        by_colour = np.arange(len(parts) * len(nodes)).reshape(len(parts), -1).T.ravel()
        return sparse.vstack(parts, format="csr")[by_colour]

    def _rows(self, blocks: list[csr_array]) -> Rows:
        matrix = sparse.vstack([block.tocsr() for block in blocks], format="csr")
        pointers, columns = matrix.indptr.astype(np.int64), matrix.indices.astype(np.uint32)
        return Rows(pointers, columns, matrix.data.astype(self._float))


class _Tables(NamedTuple):
    """The whole set, with its colours numbered on through the depths."""

    depths: int
    run: int  # rows of `rules` for each colour
    graphs_read: Rows  # [examples, graphs]
    counts: Rows  # [depths * graphs, colours]
    rules: Rows  # [colours * run, colours]
    readouts: Rows  # [depths * examples, colours]
    parents: np.ndarray  # [colours]
    graph_places: np.ndarray  # scratch: each graph's place in the batch being cut
    places: np.ndarray  # the same for colours


@compiled
def _cut(tables: _Tables, which: np.ndarray, pool_scale: float) -> tuple:
    """The batch's colours, and then `ColourBatch`'s fields from `starts` to `readouts`."""
    depths, places, examples = tables.depths, tables.places, len(tables.graphs_read.pointers) - 1
    rows = np.empty(depths * len(which), np.int64)
    for k, example in enumerate(which):
        if not 0 <= example < examples:
            raise IndexError("a position is outside the readout")
        for depth in range(depths):
            rows[depth * len(which) + k] = depth * examples + example
    graphs, _, _ = _merge(tables.graphs_read, which, 1, tables.graph_places)
    colours, counts, starts = _merge(tables.counts, graphs, depths, places)
    parents = np.empty(len(colours), np.int64)
    for k, colour in enumerate(colours):
        parents[k] = places[tables.parents[colour]]
    rules = _select(tables.rules, colours, tables.run, places, 1.0)
    readouts = _select(tables.readouts, rows, 1, places, pool_scale)
    return colours, starts, counts, parents, rules, readouts


@inner
def _merge(matrix: Rows, rows: np.ndarray, blocks: int, places: np.ndarray) -> tuple:
    """The sum of `rows` in each of the matrix's equal `blocks`, which share no column.

    Returns the sums' columns and values, and where each block's start. `places` gets each column's
    position within its block's; it need not be cleared first.
    """
    pointers, columns, values = matrix
    height, most = (len(pointers) - 1) // blocks, 0
    for block in range(blocks):
        for row in rows:
            most += pointers[block * height + row + 1] - pointers[block * height + row]
    found, sums = np.empty(most, np.int64), np.empty(most, values.dtype)
    starts, count = np.zeros(blocks + 1, np.int64), 0
    for block in range(blocks):
        start = starts[block]
        for row in rows:
            for entry in range(pointers[block * height + row], pointers[block * height + row + 1]):
                column = columns[entry]
                place = start + places[column]
                if place < count and found[place] == column:
                    sums[place] += values[entry]
                else:
                    places[column], found[count], sums[count] = count - start, column, values[entry]
                    count += 1
        starts[block + 1] = count
    return found[:count], sums[:count], starts


@inner
def _select(matrix: Rows, rows: np.ndarray, run: int, places: np.ndarray, factor: float) -> Rows:
    """The `run` rows from `row * run`, for each of `rows`, with column c moved to `places[c]`."""
    pointers, columns, values = matrix
    starts = np.zeros(len(rows) * run + 1, np.int64)
    for k, row in enumerate(rows):
        before = starts[k * run] - pointers[row * run]
        for step in range(1, run + 1):
            starts[k * run + step] = before + pointers[row * run + step]
    moved, kept = np.empty(starts[-1], np.uint32), np.empty(starts[-1], values.dtype)
    count = 0
    for row in rows:
        for entry in range(pointers[row * run], pointers[(row + 1) * run]):
            moved[count], kept[count] = places[columns[entry]], factor * values[entry]
            count += 1
    return Rows(starts, moved, kept)
