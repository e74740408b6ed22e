"""One side of a Gram matrix, in the form that back ends compute on.

In each block, the classes of a panel that still share a colour share a slot, across graphs too.
Early blocks have few colours, and so cost little.

Back ends see Sigma and Theta divided by the two slots' standard deviations. Those deviations are
folded into the weights here, so an aggregation gives a correlation directly and nothing grows with
depth. That saves multiplications, and is why float32 cannot overflow.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from gntk_bench.architecture import Architecture
from gntk_bench.kernels.engine.packing import Packing
from gntk_bench.kernels.engine.pieces import Pieces
from gntk_bench.refinement import refine
from gntk_bench.sparse import inverse, move_rows, offsets_of, owners_of, ranges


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
            Sigma, Sigma-dot = relu_layer(Sigma)
            Theta = Theta * Sigma-dot + Sigma
        pooled[block] = pooling Theta pooling'^T     or Sigma, if not `tangent`

    Attributes:
        order, first_piece, capacities: as in `Packing`. Pieces are numbered in that order here.
        scale: `[blocks, pieces]`, what the driver multiplies back into `pooled`.
        pooled_features: `[pieces, width]`, whose inner products are the kernel at depth 0.
    """

    order: np.ndarray
    first_piece: np.ndarray
    capacities: np.ndarray
    mlp_layers: int
    blocks: list[Block]
    scale: np.ndarray
    pooled_features: np.ndarray
    tangent: bool = True

    def pieces(self, panels: range) -> range:
        return range(int(self.first_piece[panels.start]), int(self.first_piece[panels.stop]))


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
    pool = csr_array((pieces.pooling[classes], classes, piece_offsets))
    panel = np.empty_like(classes)
    panel[classes] = np.repeat(owners_of(packing.first_piece), sizes)
    biases = arch.bias_std**2 * np.arange(arch.mlp_layers + 1 if arch.bias_std else 1)

    blocks, scales, incoming = [], [], [pieces.inputs]
    for variance, colours in zip(variances, refine(pieces.inputs, pieces.rules), strict=False):
        ranks = np.unique(colours, return_inverse=True)[1]
        keys, shared = np.unique(panel * len(panel) + ranks, return_inverse=True)
        leaders = np.empty_like(keys)
        leaders[shared] = np.arange(len(shared))  # any class can stand for its slot
        filled = np.bincount(panel[leaders])
        offsets = offsets_of(slots(filled, packing.capacities))
        used, size = ranges(offsets[:-1], filled), int(offsets[-1])

        std = np.zeros((len(biases), size))  # before each layer's bias, and after the last
        std[:, used] = np.sqrt(variance[leaders] + biases[:, None])
        shrink = inverse(std)
        hops = [_scale_rows(move_rows(hop, leaders, used, size), shrink[0]) for hop in incoming]
        # From here on, a class's value is its slot's times the slot's standard deviation.
        expand = csr_array(
            (std[-1, used[shared]], used[shared], np.arange(len(shared) + 1)), (len(shared), size)
        )
        incoming = [rule @ expand for rule in pieces.rules]
        pooling = pool @ expand
        scales.append(pooling.sum(axis=1))
        pooling = _scale_rows(pooling, inverse(scales[-1]))
        gain, bias = std[:-1] * shrink[1:], arch.bias_std * shrink[1:]
        blocks.append(Block(offsets, filled, hops, gain, bias, pooling))

    return Panels(
        order=packing.order,
        first_piece=packing.first_piece,
        capacities=packing.capacities,
        mlp_layers=arch.mlp_layers,
        blocks=blocks,
        scale=np.stack(scales),
        pooled_features=(pool @ pieces.features).toarray(),
    )


def _scale_rows(matrix: csr_array, factors: np.ndarray) -> csr_array:
    matrix.data *= np.repeat(factors, np.diff(matrix.indptr))
    return matrix
