"""One side of a Gram matrix, in the form that back ends compute on.

In each block, the classes of a panel that still share a colour share a slot, across graphs too.
Early blocks have few colours, and so cost little.

Back ends see Sigma and Theta divided by the two slots' standard deviations. Those deviations are
folded into the weights here, so an aggregation gives a correlation directly and nothing grows with
depth. That saves multiplications, and is why float32 cannot overflow.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from gntk_bench.architecture import Architecture
from gntk_bench.kernels.engine.merging import Merger, merge_columns
from gntk_bench.kernels.engine.packing import Packing
from gntk_bench.kernels.engine.pieces import Pieces
from gntk_bench.refinement import classes_within, refine
from gntk_bench.sparse import inverse, offsets_of, owners_of, place_rows, ranges
from gntk_bench.threads import map_in_threads, workers_for


@dataclass(frozen=True)
class Block:
    """What one block does to the slots of one side.

    Attributes:
        offsets: `[panels + 1]`, each panel's first slot.
        filled: `[panels]`, how many of its slots are not padding.
        hops: `[slots, the previous block's slots]` for each rule. The first block has one matrix,
            `[slots, width]`, its aggregated input features.
        gain, bias: `[mlp_layers, slots]`; `[0, slots]` if there is no bias.
        pooling: `[pieces, slots]`, scaled so that rows sum to 1.
    """

    offsets: np.ndarray
    filled: np.ndarray
    hops: list[csr_array]
    gain: np.ndarray
    bias: np.ndarray
    pooling: csr_array

    def slots(self, panels: range) -> range:
        return range(int(self.offsets[panels.start]), int(self.offsets[panels.stop]))


@dataclass(frozen=True)
class Panels:
    """For each block in turn, with primes marking the other side's, a back end computes

        Sigma = Theta = hop hop'^T                   in the first block
        S = the sum over rules of hop S hop'^T       in the others, for S = Sigma and Theta
        for each layer:
            S = gain gain'^T * S + bias bias'^T      if there is a bias
            Sigma, Sigma-dot = relu_layer(Sigma, relu_share)
            Theta = Theta * Sigma-dot + Sigma
        pooled[block] = pooling Theta pooling'^T     or Sigma, if not `tangent`

    Attributes:
        order, first_piece, capacities: as in `Packing`. Pieces are numbered in that order here.
            Where they go `by_class`, each pooled class counts as a piece from here on.
        scale: `[blocks, pieces]`, what the driver multiplies back into `pooled`.
        pooled_features: `[pieces, width]`, whose inner products are the kernel at depth 0.
    """

    order: np.ndarray
    first_piece: np.ndarray
    capacities: np.ndarray
    mlp_layers: int
    relu_share: float
    blocks: list[Block]
    scale: np.ndarray
    pooled_features: np.ndarray
    tangent: bool = True

    def pieces(self, panels: range) -> range:
        return range(int(self.first_piece[panels.start]), int(self.first_piece[panels.stop]))


class _Slots(NamedTuple):
    """Where the classes lie in one block.

    Attributes:
        offsets, filled: as in `Block`.
        used, leaders: the slots that are not padding, and a class that stands for each.
        std: `[biases + 1, slots]`, before each layer's bias and after the last.
        merger: from classes to slots. A class's value is its slot's times the slot's last `std`.
    """

    offsets: np.ndarray
    filled: np.ndarray
    used: np.ndarray
    leaders: np.ndarray
    std: np.ndarray
    merger: Merger


def build_panels(
    pieces: Pieces,
    packing: Packing,
    variances: np.ndarray,
    arch: Architecture,
    slots: Callable[[np.ndarray, np.ndarray], np.ndarray],
) -> Panels:
    """`slots` is the back end's padding rule."""
    sizes = pieces.sizes[packing.order]
    classes, piece_offsets = ranges(pieces.offsets[packing.order], sizes), offsets_of(sizes)
    panel_offsets = piece_offsets[packing.first_piece]
    panel = owners_of(panel_offsets)
    order, first_piece, pooled = packing.order, packing.first_piece, classes
    if pieces.by_class:
        is_pooled = pieces.pooling[classes] > 0
        order = pooled = classes[is_pooled]
        first_piece = offsets_of(np.bincount(panel[is_pooled]))
        piece_offsets = np.arange(len(pooled) + 1)
    pool = csr_array((pieces.pooling[pooled], pooled, piece_offsets), (len(order), len(classes)))
    biases = arch.bias_std**2 * np.arange(arch.mlp_layers + 1 if arch.bias_std else 1)
    colours = list(islice(refine(pieces.inputs, pieces.rules), arch.blocks))

    def place(number: int) -> _Slots:
        members, shared = classes_within(colours[number][classes], panel_offsets)
        # Slots follow the classes' order, so a graph's rows lie together in memory.
        leads = np.zeros(len(classes), dtype=bool)
        leads[members] = True
        members, shared = np.flatnonzero(leads), (np.cumsum(leads) - 1)[members][shared]
        leaders = classes[members]
        filled = np.bincount(panel[members])
        offsets = offsets_of(slots(filled, packing.capacities))
        used, size = ranges(offsets[:-1], filled), int(offsets[-1])
        std = np.zeros((len(biases), size))
        std[:, used] = np.sqrt(variances[number][leaders] + biases[:, None])
        slot = np.empty_like(classes)
        slot[classes] = used[shared]
        return _Slots(offsets, filled, used, leaders, std, Merger(slot, std[-1][slot], size))

    def connect(number: int) -> tuple[Block, np.ndarray]:
        offsets, filled, used, leaders, std, merger = placed[number]
        if number == 0:
            rows = [pieces.inputs[leaders]]
        else:
            rows = [
                merge_columns(rule, leaders, placed[number - 1].merger) for rule in pieces.rules
            ]
        shrink = inverse(std)
        hops = [_scale_rows(place_rows(hop, used, offsets[-1]), shrink[0]) for hop in rows]
        pooling = merge_columns(pool, np.arange(len(order)), merger)
        scale = pooling.sum(axis=1)
        gain, bias = std[:-1] * shrink[1:], arch.bias_std * shrink[1:]
        return Block(offsets, filled, hops, gain, bias, _scale_rows(pooling, inverse(scale))), scale

    workers = min(arch.blocks, workers_for(len(classes) * arch.blocks))
    placed = list(map_in_threads(place, range(arch.blocks), workers))
    blocks, scales = zip(*map_in_threads(connect, range(arch.blocks), workers), strict=True)
    return Panels(
        order=order,
        first_piece=first_piece,
        capacities=packing.capacities,
        mlp_layers=arch.mlp_layers,
        relu_share=arch.relu_share,
        blocks=list(blocks),
        scale=np.stack(scales),
        pooled_features=(pool @ pieces.features).toarray(),
    )


def _scale_rows(matrix: csr_array, factors: np.ndarray) -> csr_array:
    matrix.data *= np.repeat(factors, np.diff(matrix.indptr))
    return matrix
