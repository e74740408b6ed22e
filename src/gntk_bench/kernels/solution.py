"""What an SVM or ridge finds."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Solution:
    """Decision values that are linear in the kernel.

    Attributes:
        coefficients: `[samples, decisions]`.
        intercepts: `[decisions]`.
        pairs: for an SVM's classes, `[decisions, 2]`: the class that wins where a decision is
            positive, and the one that wins otherwise. Without it, the decisions are the scores.
        at_limit: the solver stopped at its iteration limit.
    """

    coefficients: np.ndarray
    intercepts: np.ndarray
    pairs: np.ndarray | None = None
    at_limit: bool = False

    def scores(self, cross: np.ndarray, outputs: int) -> np.ndarray:
        """`[graphs, outputs]`, from the kernel between those graphs and the samples."""
        decisions = cross @ self.coefficients + self.intercepts
        if self.pairs is None:
            return decisions
        first, second = np.eye(outputs)[self.pairs.T]
        votes = (decisions > 0) @ first + (decisions <= 0) @ second
        margins = decisions @ (first - second)
        return votes + margins / (3 * (np.abs(margins) + 1))  # breaks ties, as scikit-learn does

    def margins(self, scores: np.ndarray) -> np.ndarray:
        """The part of `scores` that is linear in the kernel: for an SVM, each class's margins."""
        return scores if self.pairs is None else margins_of(scores)

    def to_margins(self, outputs: int) -> np.ndarray:
        """`[decisions, outputs]`: what gives `margins` from the decisions."""
        return (
            np.eye(outputs) if self.pairs is None else np.subtract(*np.eye(outputs)[self.pairs.T])
        )


def margins_of(scores: np.ndarray) -> np.ndarray:
    """From votes with the margins squashed in beside them."""
    squashed = 3 * (scores - scores.round())
    return squashed / (1 - np.abs(squashed))
