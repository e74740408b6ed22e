"""Batches with a row for each Weisfeiler-Lehman colour, and not for each node.

Nodes of one colour at depth d have one hidden state there, across a whole batch. So a network can
compute each state once, if batch norm weights it by the number of its nodes.
"""

from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import numpy as np
import torch
from scipy import sparse
from scipy.sparse import csr_array

from gntk_bench.architecture import Architecture
from gntk_bench.graphs import GraphSet
from gntk_bench.networks.loops import cut_rows, merge_rows
from gntk_bench.refinement import refine
from gntk_bench.sparse import indicator, owners_of


class Rows(NamedTuple):
    """A CSR matrix's arrays. SciPy's checks would cost more than cutting a batch does."""

    pointers: np.ndarray
    columns: np.ndarray
    values: np.ndarray


class Level(NamedTuple):
    """The colours after one block.

    Attributes:
        rules: `[colours * rules, colours before]`. A colour's rules are consecutive rows, so the
            product, reshaped to a row for each colour, is their concatenation.
        parents: `[colours]`, the colour that each had before.
        counts: `[colours]`, how many nodes have each.
    """

    rules: Rows
    parents: np.ndarray
    counts: np.ndarray


@dataclass(frozen=True)
class ColourBatch:
    """One network's batch.

    Attributes:
        features: `[colours at depth 0, features]`.
        levels: one for each block.
        readouts: `[examples, colours]`, for each depth that is read out.
    """

    features: np.ndarray
    levels: list[Level]
    readouts: dict[int, Rows]
    examples: int


class ColourBatcher:
    """Refines all the graphs once, and then gives any batch of examples.

    A batch's nodes, which batch norm averages over, are those of the graphs that it reads.

    Args:
        readout: `[examples, nodes]`, each node's weight in each example. A batch is some
            positions among its rows.
        device, dtype: those of the networks. Batches are cut on the CPU.
    """

    def __init__(
        self,
        graphs: GraphSet,
        arch: Architecture,
        readout: csr_array,
        device: torch.device,
        dtype: torch.dtype,
    ) -> None:
        self.graphs, self.arch, self.readout = graphs, arch, readout
        self.device, self.dtype = device, dtype
        self._float = torch.empty(0, dtype=dtype).numpy().dtype
        matrices = arch.propagation(graphs)
        parts = len(matrices) // len(arch.rules)
        #: For each matrix, whether its terms go into a maximum and not a sum.
        self.is_max = np.repeat([rule == "max" for rule in arch.rules], parts)

        firsts, colours = [], []
        for hashes in islice(refine(graphs.features, matrices), arch.blocks + 1):
            _, first, numbers = np.unique(hashes, return_index=True, return_inverse=True)
            firsts.append(first)
            colours.append(numbers)
        classes = [indicator(c, len(first)) for c, first in zip(colours, firsts, strict=True)]
        owners = indicator(owners_of(graphs.offsets), len(graphs))

        self._features = graphs.features[firsts[0]].astype(self._float).toarray()
        self._graphs_read = self._rows(abs(readout) @ owners)
        self._counts = [self._rows(owners.T @ members) for members in classes]
        self._readouts = {d: self._rows(readout @ classes[d]) for d in arch.readout_depths}
        self._parents = [before[first] for before, first in zip(colours, firsts[1:], strict=False)]
        self._rules = [
            self._quotient(matrices, first, before)
            for before, first in zip(classes, firsts[1:], strict=False)
        ]
        self._graph_places = np.zeros(len(graphs), dtype=np.int64)
        self._places = [np.zeros(len(first), dtype=np.int64) for first in firsts]

    def __call__(self, which: np.ndarray) -> ColourBatch:
        which = np.array(which, dtype=np.int64)
        if len(which) and not 0 <= which.min() <= which.max() < self.readout.shape[0]:
            raise IndexError(f"there are {self.readout.shape[0]} examples")  # the loops won't check
        graphs, _ = merge_rows(*self._graphs_read, which, self._graph_places)
        present, _ = merge_rows(*self._counts[0], graphs, self._places[0])
        features, levels = self._features[present], []
        for block, rules in enumerate(self._rules):
            before = self._places[block]
            present, counts = merge_rows(*self._counts[block + 1], graphs, self._places[block + 1])
            cut = Rows(*cut_rows(*rules, present, len(self.is_max), before))
            levels.append(Level(cut, before[self._parents[block][present]], counts))
        readouts = {
            depth: Rows(*cut_rows(*readout, which, 1, self._places[depth]))
            for depth, readout in self._readouts.items()
        }
        return ColourBatch(features, levels, readouts, len(which))

    def _quotient(self, matrices: list[csr_array], nodes: np.ndarray, before: csr_array) -> Rows:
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
        return self._rows(sparse.vstack(parts, format="csr")[by_colour])

    def _rows(self, matrix: csr_array) -> Rows:
        matrix = matrix.tocsr()
        pointers, columns = matrix.indptr.astype(np.int64), matrix.indices.astype(np.int64)
        return Rows(pointers, columns, matrix.data.astype(self._float))
