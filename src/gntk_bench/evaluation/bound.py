"""The data-dependent term of Du et al.'s Theorem 4.1."""

from dataclasses import dataclass

import numpy as np

RANK_CUTOFF = 1e-10  # relative to the largest eigenvalue


@dataclass(frozen=True)
class Bound:
    """The theorem assumes an invertible matrix. This uses the pseudo-inverse.

    Attributes:
        norm: sqrt(y^T Theta^+ y).
        term: `norm` times the square root of the trace, over the number of graphs.
        unexplained: the share of y's squared length outside Theta's range. Above zero, no function
            of the kernel fits the labels, and `term` bounds only the part that one does.
    """

    term: float
    norm: float
    trace: float
    rank: int
    unexplained: float

    @classmethod
    def of(cls, gram: np.ndarray, rows: np.ndarray, labels: np.ndarray) -> "Bound":
        """Graph i has the row `rows[i]` of `gram`."""
        used, which, counts = np.unique(rows, return_inverse=True, return_counts=True)
        root = np.sqrt(counts)
        values, vectors = np.linalg.eigh(root[:, None] * gram[np.ix_(used, used)] * root)
        kept = values > RANK_CUTOFF * values[-1]
        modes = vectors[:, kept].T @ (np.bincount(which, labels) / root)
        norm, trace = np.sqrt((modes**2 / values[kept]).sum()), gram.diagonal()[rows].sum()
        outside = max(0.0, round(1 - (modes @ modes) / (labels @ labels), 12))
        term = norm * np.sqrt(trace) / len(labels)
        return cls(float(term), float(norm), float(trace), int(kept.sum()), float(outside))
