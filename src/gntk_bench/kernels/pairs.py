"""The kernel between pairs of nodes, from the kernels between their ends.

A network reads a pair (u, v) as a linear head on z(u) * z(v), where z is its output for a node.
At infinite width the head's gradient gives Sigma Sigma, and z's gives Theta Sigma + Sigma Theta,
for each way of matching one pair's ends with the other's. The head also sees the mean of
z(u) z(v), which is Sigma(u, v). A directed pair takes z(u) * y(v), for a second output y: then
only one matching counts, and that mean is zero.
"""

from dataclasses import dataclass

import numpy as np

_ENTRIES_AT_ONCE = 2**20


@dataclass(frozen=True)
class Pairs:
    """One side of the matrix.

    Attributes:
        ends: `[pairs, 2]`, positions along this side of the nodes' matrices.
        own: `[pairs]`, Sigma(u, v); None if the pairs are directed.
    """

    ends: np.ndarray
    own: np.ndarray | None


def pair_kernel(
    sigma: np.ndarray, theta: np.ndarray | None, down: Pairs, across: Pairs
) -> np.ndarray:
    """`[down's pairs, across's]`. Without `theta`, only the head is trained: the NNGP kernel."""
    found = np.zeros((len(down.ends), len(across.ends)))
    matchings = [across.ends.T] if down.own is None else [across.ends.T, across.ends.T[::-1]]
    step = max(1, _ENTRIES_AT_ONCE // len(across.ends))
    for part in (slice(start, start + step) for start in range(0, len(found), step)):
        u, v = down.ends[part].T
        for x, y in matchings:
            first, second = sigma[u][:, x], sigma[v][:, y]
            found[part] += first * second
            if theta is not None:
                found[part] += theta[u][:, x] * second + first * theta[v][:, y]
        if down.own is not None and across.own is not None:
            found[part] += np.outer(down.own[part], across.own)
    return found
