"""Gram matrices, in which graphs that the kernel cannot tell apart share a row."""

from dataclasses import dataclass

import numpy as np


class Gram:
    """`values[positions[i], positions[j]]` is the kernel between graphs i and j."""

    def __init__(self, values: np.ndarray, positions: np.ndarray) -> None:
        self.values, self.positions = values, positions

    @classmethod
    def compact(cls, values: np.ndarray, positions: np.ndarray) -> "Gram":
        """Without the rows that no graph uses."""
        used, positions = np.unique(positions, return_inverse=True)
        return cls(values if len(used) == len(values) else values[np.ix_(used, used)], positions)

    @property
    def diagonal(self) -> np.ndarray:
        """`[rows]`."""
        return self.values.diagonal()

    def full(self) -> np.ndarray:
        """`[graphs, graphs]`."""
        return self.block(self.positions, self.positions)

    def block(self, rows: np.ndarray, cols: np.ndarray) -> np.ndarray:
        """A copy of those rows and columns of `values`."""
        return self.values.take(rows, axis=0).take(cols, axis=1)


@dataclass(frozen=True)
class Grams:
    """Several matrices that were computed together, such as a GNTK's at each depth.

    Attributes:
        values: `[matrices, rows, rows]`.
        positions: `[matrices, graphs]`, each graph's row. Graphs that share one in a matrix
            share their values in the matrices that it is summed with.
    """

    values: np.ndarray
    positions: np.ndarray

    @classmethod
    def with_rows(cls, values: np.ndarray, rows: np.ndarray) -> "Grams":
        """`rows` may be `[graphs]`, if it is the same for every matrix."""
        return cls(values, np.broadcast_to(rows, (len(values), rows.shape[-1])))

    def __getitem__(self, which: int) -> Gram:
        return self.sum(range(which, which + 1))

    def sum(self, which: range) -> Gram:
        """Of consecutive matrices, over the rows that the last of them uses."""
        values = self.values[which.start : which.stop].sum(axis=0)
        return Gram.compact(values, self.positions[which[-1]])
