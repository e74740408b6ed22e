"""Many graphs, held as one disjoint union."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from gntk_bench.errors import InputError
from gntk_bench.notes import Note
from gntk_bench.sparse import move_blocks, offsets_of, ranges

GIVEN_SPLIT = "given split"  # the column of roles, where the input has a split of its own


@dataclass(frozen=True)
class Origin:
    """How graphs were read.

    Attributes:
        notes: what the user should know: features chosen, repairs made, input left unused. A
            `caveat` is advice, and no part of a job's identity. An `error` stands unless the
            labels are declared to be classes.
        options: the reading options that would encode other files in the same way.
        skipped: the input rows that were left out on request, counted from 0, and why.
        lone_label: the column left out of the features because every node has that label.
        skipped_cells: what the skipped rows had in the input's columns.
    """

    notes: tuple[Note, ...] = ()
    options: Mapping[str, Any] = field(default_factory=dict)
    skipped: Mapping[int, str] = field(default_factory=dict)
    lone_label: str | None = None
    skipped_cells: Mapping[int, Mapping[str, str]] = field(default_factory=dict)

    def require_no_error(self) -> None:
        if errors := [note for note in self.notes if note.kind == "error"]:
            raise InputError(errors[0].text, errors[0].option)

    def without_rows(self) -> "Origin":
        """For graphs that were picked or joined, and so are not the input's rows in order."""
        return replace(self, skipped={}, skipped_cells={})


@dataclass(frozen=True, eq=False, repr=False)
class GraphSet:
    """A sequence of graphs. Indexing it, in any of NumPy's ways, gives another `GraphSet`.

    Attributes:
        features: `[nodes, width]`, the input features of every node.
        adjacency: `[nodes, nodes]`, block-diagonal. Row u has the weight of each neighbour of u.
        offsets: `[graphs + 1]`, where each graph's nodes start.
        vocabulary: the name of each feature column, such as `label=6`; None for raw features.
        labels: `[graphs]`, if the graphs have any. With several `targets` it is
            `[graphs, targets]`, of objects, with None for a gap.
        edge_types: if edge labels are in use, a `[nodes, nodes]` mask for each.
        columns: text that came with each graph, such as its file's name or its table's cells.
        smiles: `[graphs]`, if they are molecules. Its atoms are in the order of the nodes.
        targets: the names of the columns of `labels`, if there are several.
        level: what an example is. Anything but a `graph` makes these `Examples`.
    """

    features: csr_array
    adjacency: csr_array
    offsets: np.ndarray
    vocabulary: tuple[str, ...] | None = None
    labels: np.ndarray | None = None
    edge_types: Mapping[str, csr_array] | None = None
    columns: Mapping[str, np.ndarray] = field(default_factory=dict)
    origin: Origin = field(default_factory=Origin)
    smiles: np.ndarray | None = None
    targets: tuple[str, ...] | None = None
    level: str = field(default="graph", init=False, compare=False)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, which: int | slice | Sequence[int] | np.ndarray) -> "GraphSet":
        starts, stops = self.offsets[:-1][which], self.offsets[1:][which]
        picks: Any = [which] if np.ndim(starts) == 0 else which
        sizes = np.atleast_1d(stops - starts)
        nodes = ranges(np.atleast_1d(starts), sizes)

        def cut(matrix: csr_array) -> csr_array:
            return move_blocks(matrix, nodes, np.arange(len(nodes)), len(nodes))

        return replace(
            self,
            features=self.features[nodes],
            adjacency=cut(self.adjacency),
            offsets=offsets_of(sizes),
            labels=None if self.labels is None else self.labels[picks],
            edge_types=self.edge_types and {k: cut(mask) for k, mask in self.edge_types.items()},
            columns={name: cells[picks] for name, cells in self.columns.items()},
            origin=self.origin.without_rows(),
            smiles=None if self.smiles is None else self.smiles[picks],
        )

    def __iter__(self) -> Iterator["GraphSet"]:
        return (self[position] for position in range(len(self)))

    def __repr__(self) -> str:
        nodes, width = self.features.shape
        return f"GraphSet({len(self)} graphs, {nodes} nodes, {width} features)"

    @property
    def sizes(self) -> np.ndarray:
        return np.diff(self.offsets)

    @property
    def noun(self) -> str:
        """What the examples are called."""
        return "graphs"

    @property
    def are_pairs(self) -> bool:
        return False

    @property
    def whole(self) -> "GraphSet":
        """The graphs that the examples lie in."""
        return self

    @property
    def present(self) -> np.ndarray:
        """The examples whose inputs may shape a model: all, but for the future of a series."""
        return np.arange(len(self))

    @property
    def notes(self) -> tuple[str, ...]:
        return tuple(map(str, self.origin.notes))

    def unread(self, reader: str, parts: Sequence[str]) -> list[Note]:
        """A note for each of `parts` that these graphs have, and that `reader` does not read."""
        present = {
            "node features": self.features.shape[1] > 1,
            "edge labels": bool(self.edge_types),
            "edge weights": (self.adjacency.data != 1).any(),
        }
        return [Note("unused", f"{reader} does not read {p}") for p in parts if present[p]]

    @property
    def kept_rows(self) -> np.ndarray:
        """For each row of the input, whether it became a graph."""
        kept = np.ones(len(self) + len(self.origin.skipped), dtype=bool)
        kept[list(self.origin.skipped)] = False
        return kept

    def input_columns(self) -> dict[str, list[str]]:
        """`columns`, with a cell for each row of the input, skipped or not."""
        columns = {name: cells.tolist() for name, cells in self.columns.items()}
        for row in sorted(self.origin.skipped):
            for name, cells in columns.items():
                cells.insert(row, self.origin.skipped_cells.get(row, {}).get(name, ""))
        return columns

    def without_labels(self) -> "GraphSet":
        origin = replace(self.origin, skipped_cells={})
        return replace(self, labels=None, targets=None, columns={}, origin=origin)


def adjacency_from_edges(sources: np.ndarray, targets: np.ndarray, nodes: int) -> csr_array:
    """Neighbourhoods are sets: neither a repeated edge nor a self-loop adds weight."""
    proper = sources != targets
    ends = (side[proper].astype(np.int32, copy=False) for side in (targets, sources))
    present = np.ones(np.count_nonzero(proper), dtype=bool)
    return csr_array((present, tuple(ends)), shape=(nodes, nodes)).astype(np.float64)
