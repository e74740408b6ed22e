"""Packing pieces into panels, the groups that are computed together."""

from bisect import bisect_right
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Packing:
    """Panels descend in capacity, and a piece never spans two.

    Attributes:
        order: `[pieces]`, the pieces panel by panel.
        first_piece: `[panels + 1]`, where each panel starts in `order`.
        capacities: `[panels]`, how many classes each panel could hold.
    """

    order: np.ndarray
    first_piece: np.ndarray
    capacities: np.ndarray


def pack(sizes: np.ndarray, capacity: Callable[[int], int], most_pieces: int) -> Packing:
    """Open a panel for the largest piece left, then keep adding the largest that fits.

    `capacity` gives a panel's from the size of its largest piece.
    """
    waiting = np.argsort(sizes, kind="stable").tolist()
    waiting_sizes = sizes[waiting].tolist()
    order: list[int] = []
    first_piece, capacities = [0], []
    while waiting:
        room = capacity(waiting_sizes[-1])
        capacities.append(room)
        while len(order) - first_piece[-1] < most_pieces and (
            fitting := bisect_right(waiting_sizes, room)
        ):
            order.append(waiting.pop(fitting - 1))
            room -= waiting_sizes.pop(fitting - 1)
        first_piece.append(len(order))
    return Packing(np.array(order), np.array(first_piece), np.array(capacities))
