"""Nodes, or pairs of nodes, as the examples of a task."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np

from gntk_bench.graphs import GraphSet

#: What an example is, and what several are called. A `series` has a node at a time.
LEVELS = {"graph": "graphs", "node": "nodes", "edge": "edges", "link": "pairs", "series": "values"}
ON_ONE_GRAPH = ("node", "edge", "link")
UNUSED, TRAIN, VALIDATION, TEST = range(4)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Examples(GraphSet):
    """A sequence of nodes or pairs. Indexing it picks examples, and keeps all of the graph.

    `labels` and `columns` have a row for each example, and a label is None where it is unknown.

    Attributes:
        nodes: `[examples, 1]`, or `[examples, 2]` for pairs.
        ids: each node's name in the input.
        directed: whether the pair (u, v) is another than (v, u).
        roles: `[examples, splits]`, if the input has splits: `TRAIN` and the like.
        source, lines: the file that lists the examples, and each one's line or position in it.
    """

    level: str
    nodes: np.ndarray
    ids: np.ndarray
    directed: bool = False
    roles: np.ndarray | None = None
    source: str = ""
    lines: np.ndarray | None = None

    @classmethod
    def on(cls, graphs: GraphSet, **own: Any) -> Self:
        return cls(**{f.name: getattr(graphs, f.name) for f in fields(GraphSet)} | own)

    def __len__(self) -> int:
        return len(self.nodes)

    def __getitem__(self, which: int | slice | Sequence[int] | np.ndarray) -> Self:
        picks = np.atleast_1d(np.arange(len(self))[which])
        each: dict[str, Any] = {
            name: values[picks]
            for name in ("nodes", "labels", "roles", "lines")
            if (values := getattr(self, name)) is not None
        }
        columns = {name: cells[picks] for name, cells in self.columns.items()}
        return replace(self, columns=columns, **each)

    def __repr__(self) -> str:
        return f"Examples({len(self)} {self.noun} of {self.whole!r})"

    @property
    def noun(self) -> str:
        return LEVELS[self.level]

    @property
    def are_pairs(self) -> bool:
        return self.nodes.shape[1] == 2

    @property
    def whole(self) -> GraphSet:
        names = ("features", "adjacency", "offsets", "vocabulary", "edge_types", "origin")
        return GraphSet(**{name: getattr(self, name) for name in names})

    @property
    def present(self) -> np.ndarray:
        if self.level != "series" or self.roles is None:
            return super().present
        return np.flatnonzero(self.roles[:, 0] == TRAIN)

    def ends(self) -> tuple[Self, np.ndarray]:
        """The nodes that the examples have, each once; and `nodes`, as positions among those."""
        distinct, places = np.unique(self.nodes, return_inverse=True)
        ends = replace(self.without_labels(), level="node", nodes=distinct[:, None], roles=None)
        return ends, places.reshape(self.nodes.shape)

    def where(self, example: int) -> str:
        return self.source if self.lines is None else f"{self.source} {self.lines[example]}"

    def without_labels(self) -> Self:
        return replace(self, labels=None, targets=None, columns={}, source="", lines=None)
