"""Packing pieces into panels, the groups that are computed together."""

from bisect import bisect_right
from collections import defaultdict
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
    waiting: dict[int, list[int]] = defaultdict(list)
    for piece, size in enumerate(sizes.tolist()):
        waiting[size].append(piece)
    sizes_left = sorted(waiting)
    order: list[int] = []
    first_piece, capacities = [0], []
    while sizes_left:
        room = capacity(sizes_left[-1])
        capacities.append(room)
        for _ in range(most_pieces):
            if not (fitting := bisect_right(sizes_left, room)):
                break
            size = sizes_left[fitting - 1]
            order.append(waiting[size].pop())
            room -= size
            if not waiting[size]:
                del sizes_left[fitting - 1]
        first_piece.append(len(order))
    return Packing(np.array(order), np.array(first_piece), np.array(capacities))
