"""Packing pieces into panels, the padded runs of slots that are computed together."""

from bisect import bisect_right
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from gntk_bench.kernels.pieces import Pieces
from gntk_bench.sparse import move_blocks, move_rows, ranges


@dataclass(frozen=True)
class Packing:
    """Where every class sits. Panels descend in size, and a piece never spans two.

    Attributes:
        order: `[pieces]`, the pieces in the order of their slots.
        first_piece: `[panels + 1]`, where each panel starts in `order`.
        panel_offsets: `[panels + 1]`, each panel's first slot.
        piece_offsets: `[pieces + 1]`, each piece's first slot. Padding goes with the piece before.
        classes, slots: `[classes]` each; class `classes[i]` sits in slot `slots[i]`.
    """

    order: np.ndarray
    first_piece: np.ndarray
    panel_offsets: np.ndarray
    piece_offsets: np.ndarray
    classes: np.ndarray
    slots: np.ndarray

    @property
    def size(self) -> int:
        return int(self.panel_offsets[-1])

    def place(self, values: np.ndarray) -> np.ndarray:
        """`[..., classes]` to `[..., slots]`, with zeros for padding."""
        placed = np.zeros((*values.shape[:-1], self.size))
        placed[..., self.slots] = values[..., self.classes]
        return placed

    def place_rows(self, matrix: csr_array) -> csr_array:
        return move_rows(matrix, self.classes, self.slots, self.size)

    def place_blocks(self, matrix: csr_array) -> csr_array:
        return move_blocks(matrix, self.classes, self.slots, self.size)


def pack(pieces: Pieces, panel_size: Callable[[int], int]) -> Packing:
    """Open a panel for the largest piece left, then keep adding the largest that fits.

    `panel_size` gives the slots of a panel from the size of its largest piece.
    """
    sizes = pieces.sizes
    waiting = np.argsort(sizes, kind="stable").tolist()
    waiting_sizes = sizes[waiting].tolist()
    order, starts, first_piece, panel_offsets = [], [], [0], [0]
    while waiting:
        slot = panel_offsets[-1]
        end = slot + panel_size(waiting_sizes[-1])
        while fitting := bisect_right(waiting_sizes, end - slot):
            order.append(waiting.pop(fitting - 1))
            starts.append(slot)
            slot += waiting_sizes.pop(fitting - 1)
        first_piece.append(len(order))
        panel_offsets.append(end)
    return Packing(
        order=np.array(order),
        first_piece=np.array(first_piece),
        panel_offsets=np.array(panel_offsets),
        piece_offsets=np.array([*starts, panel_offsets[-1]]),
        classes=ranges(pieces.offsets[order], sizes[order]),
        slots=ranges(np.array(starts), sizes[order]),
    )
