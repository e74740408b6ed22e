"""The recursion in plain torch, on any device: every graph in a tile is one batch."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from scipy.sparse import csr_array

from gntk_bench.kernels.backends.base import Backend, Tile
from gntk_bench.kernels.panels import Panels
from gntk_bench.kernels.relu import relu_layer
from gntk_bench.sparse import diagonal_block, to_torch


class _Band(NamedTuple):
    """One side of a tile, on the device. The lists have an entry for each block."""

    inputs: torch.Tensor
    hops: list[list[torch.Tensor]]
    pooling: list[torch.Tensor]
    gain: torch.Tensor
    bias: torch.Tensor


class TorchBackend(Backend):
    name = "torch"

    def panel_size(self, classes: int) -> int:
        return classes  # sparse products need no padding

    def tile_edge(self, slots: int) -> int:
        return 384 if self.device.type == "cpu" else max(2048, min(8192, slots // 6))

    def bytes_per_pair(self, rules: int) -> int:
        return 7 * self.dtype.itemsize

    def prepare(
        self, rows: Panels, cols: Panels, tiles: list[Tile]
    ) -> Callable[[Tile], torch.Tensor]:
        down = self._bands(rows, {tile.rows for tile in tiles})
        across = down if rows is cols else self._bands(cols, {tile.cols for tile in tiles})
        return lambda tile: _pool(down[tile.rows], across[tile.cols], rows.mlp_layers)

    def _bands(self, side: Panels, wanted: set[range]) -> dict[range, _Band]:
        blocks, slots = side.pooling.shape
        hops = [[side.hop(b, r) for r in range(len(side.pointers))] for b in range(1, blocks)]
        pools = [csr_array((p, np.arange(slots), side.packing.piece_offsets)) for p in side.pooling]

        def sparse(matrix: csr_array) -> torch.Tensor:
            return to_torch(matrix, self.device, self.dtype)

        def band(panels: range) -> _Band:
            start, stop = side.slots(panels).start, side.slots(panels).stop
            gain, bias = (
                torch.as_tensor(table[..., start:stop], dtype=self.dtype, device=self.device)
                for table in (side.gain, side.bias)
            )
            return _Band(
                inputs=sparse(side.inputs[start:stop].sorted_indices()),
                hops=[[sparse(diagonal_block(hop, start, stop)) for hop in rules] for rules in hops],
                pooling=[sparse(pool[side.pieces(panels), start:stop]) for pool in pools],
                gain=gain,
                bias=bias,
            )

        return {panels: band(panels) for panels in wanted}


def _pool(rows: _Band, cols: _Band, layers: int) -> torch.Tensor:
    """Sparse products act on rows only, so each aggregation transposes, and the sides swap."""
    sigma = rows.inputs @ cols.inputs.to_dense().T.contiguous()
    theta = sigma.clone()
    pooled = []
    for block in range(len(rows.pooling)):
        if block > 0:
            sigma = _aggregate(sigma, rows.hops[block - 1], cols.hops[block - 1])
            theta = _aggregate(theta, rows.hops[block - 1], cols.hops[block - 1])
            rows, cols = cols, rows
        for layer in range(layers):
            if rows.bias.numel():
                for state in (sigma, theta):
                    state.mul_(rows.gain[block, layer, :, None]).mul_(cols.gain[block, layer])
                    state.addr_(rows.bias[block, layer], cols.bias[block, layer])
            sigma, slope = relu_layer(sigma)
            torch.addcmul(sigma, theta, slope, out=theta)
        turned = _aggregate(theta, [rows.pooling[block]], [cols.pooling[block]])
        pooled.append(turned if block % 2 else turned.T)
    return torch.stack(pooled)


def _aggregate(
    state: torch.Tensor, left: list[torch.Tensor], right: list[torch.Tensor]
) -> torch.Tensor:
    """The transpose of the sum of P S P'^T."""
    terms = (q @ (p @ state).T.contiguous() for p, q in zip(left, right, strict=True))
    return sum(terms, next(terms))
