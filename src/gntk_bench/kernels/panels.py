"""One side of a Gram matrix, in the form that back ends compute on.

Back ends see Sigma and Theta divided by the two nodes' standard deviations. Those deviations are
folded into the weights here, so an aggregation gives a correlation directly and nothing grows with
depth. That saves multiplications, and is why float32 cannot overflow.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse import csr_array

from gntk_bench.architecture import Architecture
from gntk_bench.kernels.packing import Packing
from gntk_bench.kernels.pieces import Pieces
from gntk_bench.sparse import owners_of


@dataclass(frozen=True)
class Panels:
    """With `rows` and `cols` two of these, a back end computes, for each block b:

        Sigma = Theta = rows.inputs cols.inputs^T                        if b = 0
        S = sum over rules r of rows.hop(b, r) S cols.hop(b, r)^T        if not, for Sigma and Theta
        for each layer:
            S = gain gain^T * S + bias bias^T                            if there is a bias
            Sigma, Sigma-dot = relu_layer(Sigma);  Theta = Theta * Sigma-dot + Sigma
        pooled[b] = for each pair of pieces, the sum of pooling pooling^T * Theta

    Attributes:
        inputs: `[slots, width]`.
        pointers, sources, weights: the hops in CSR form. `pointers` is `[rules, slots + 1]`, and
            `weights` is `[blocks - 1, entries]`.
        gain, bias: `[blocks, mlp_layers, slots]`; `[blocks, 0, slots]` if there is no bias.
        pooling: `[blocks, slots]`, at most 1.
        scale: `[blocks, pieces]`, what the driver multiplies back into `pooled`.
        pooled_features: `[pieces, width]`, whose inner products are the kernel at depth 0.
    """

    packing: Packing
    mlp_layers: int
    inputs: csr_array
    pointers: np.ndarray
    sources: np.ndarray
    weights: np.ndarray
    gain: np.ndarray
    bias: np.ndarray
    pooling: np.ndarray
    scale: np.ndarray
    pooled_features: np.ndarray

    def hop(self, block: int, rule: int) -> csr_array:
        """`[slots, slots]`: the aggregation that opens `block`, counted from 0."""
        pointers = self.pointers[rule]
        entries = slice(pointers[0], pointers[-1])
        arrays = self.weights[block - 1, entries], self.sources[entries], pointers - pointers[0]
        return csr_array(arrays, shape=(self.packing.size, self.packing.size))

    def slots(self, panels: range) -> range:
        return range(*self.packing.panel_offsets[[panels.start, panels.stop]].tolist())

    def pieces(self, panels: range) -> slice:
        return slice(*self.packing.first_piece[[panels.start, panels.stop]].tolist())


def build_panels(
    pieces: Pieces, packing: Packing, variances: np.ndarray, arch: Architecture
) -> Panels:
    added = arch.bias_std**2 * np.arange(arch.mlp_layers + 1 if arch.bias_std else 1)
    std = np.sqrt(packing.place(variances)[:, None, :] + added[:, None])  # [blocks, layers, slots]
    entering, leaving = _inverse(std[:, 0]), std[:, -1]

    inputs = packing.place_rows(pieces.inputs)
    inputs.data *= np.repeat(entering[0], np.diff(inputs.indptr))

    rules = [packing.place_blocks(rule) for rule in pieces.rules]
    stacked = sparse.vstack(rules, format="csr") if rules else csr_array((0, packing.size))
    starts = np.arange(len(rules))[:, None] * packing.size
    lengths = np.diff(stacked.indptr)
    weights = np.empty((arch.blocks - 1, stacked.nnz))
    for block, row in enumerate(weights, start=1):
        np.multiply(stacked.data, leaving[block - 1].take(stacked.indices), out=row)
        row *= np.repeat(np.tile(entering[block], len(rules)), lengths)

    readout = packing.place(pieces.pooling) * leaving
    scale = np.maximum.reduceat(readout, packing.piece_offsets[:-1], axis=1)
    pool = csr_array((pieces.pooling, np.arange(len(pieces.pooling)), pieces.offsets))
    return Panels(
        packing=packing,
        mlp_layers=arch.mlp_layers,
        inputs=inputs,
        pointers=stacked.indptr[starts + np.arange(packing.size + 1)],
        sources=stacked.indices,
        weights=weights,
        gain=std[:, :-1] / std[:, 1:],
        bias=arch.bias_std / std[:, 1:],
        pooling=readout * _inverse(scale)[:, owners_of(packing.piece_offsets)],
        scale=scale,
        pooled_features=(pool @ pieces.features).toarray()[packing.order],
    )


def _inverse(values: np.ndarray) -> np.ndarray:
    """Zero for zero: a node with no variance passes nothing on."""
    return np.divide(1.0, values, out=np.zeros_like(values), where=values > 0)
