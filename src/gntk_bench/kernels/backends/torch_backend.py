"""The recursion in plain torch, on any device: all the graphs of a tile are one batch."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from scipy.sparse import csr_array

from gntk_bench.kernels.backends.base import Backend, Tile
from gntk_bench.kernels.engine.panels import Panels
from gntk_bench.kernels.engine.relu import relu_layer
from gntk_bench.sparse import block_of, sparse_product, to_torch


class _Block(NamedTuple):
    """The part of a `Block` along one side of a tile, on the device."""

    hops: list[torch.Tensor]
    pooling: torch.Tensor
    gain: torch.Tensor
    bias: torch.Tensor


class TorchBackend(Backend):
    name = "torch"

    def capacity(self, classes: int) -> int:
        return max(classes, 384)

    def slots(self, filled: np.ndarray, capacities: np.ndarray) -> np.ndarray:
        return filled  # sparse products need no padding

    def tile_edge(self, slots: int) -> int:
        return 384 if self.device.type == "cpu" else max(4096, min(8192, slots // 6))

    def bytes_per_pair(self, rules: int) -> int:
        return 7 * self.dtype.itemsize

    def prepare(
        self, rows: Panels, cols: Panels, tiles: list[Tile]
    ) -> Callable[[Tile], torch.Tensor]:
        down = {band: self._upload(rows, band) for band in {tile.rows for tile in tiles}}
        across = down
        if rows is not cols:
            across = {band: self._upload(cols, band) for band in {tile.cols for tile in tiles}}
        return lambda tile: _pool(down[tile.rows], across[tile.cols], rows)

    def _upload(self, side: Panels, band: range) -> list[_Block]:
        def sparse(matrix: csr_array, rows: range, cols: range) -> torch.Tensor:
            return to_torch(block_of(matrix, rows, cols).sorted_indices(), self.device, self.dtype)

        uploaded, sources = [], range(side.blocks[0].hops[0].shape[1])
        for block in side.blocks:
            slots = block.slots(band)
            gain, bias = (
                torch.as_tensor(table[:, slots], dtype=self.dtype, device=self.device)
                for table in (block.gain, block.bias)
            )
            hops = [sparse(hop, slots, sources) for hop in block.hops]
            uploaded.append(
                _Block(hops, sparse(block.pooling, side.pieces(band), slots), gain, bias)
            )
            sources = slots
        return uploaded


def _pool(down: list[_Block], across: list[_Block], side: Panels) -> torch.Tensor:
    """Sparse products act on rows only, so each aggregation transposes, and the sides swap."""
    sigma = down[0].hops[0] @ across[0].hops[0].to_dense().T.contiguous()
    theta = sigma.clone()
    pooled = []
    for number, blocks in enumerate(zip(down, across, strict=True)):
        rows, cols = reversed(blocks) if number % 2 else blocks
        if number > 0:
            sigma = _aggregate(sigma, cols.hops, rows.hops)
            theta = _aggregate(theta, cols.hops, rows.hops)
        for layer in range(side.mlp_layers):
            if len(rows.bias):
                for state in (sigma, theta):
                    state.mul_(rows.gain[layer, :, None]).mul_(cols.gain[layer])
                    state.addr_(rows.bias[layer], cols.bias[layer])
            sigma, slope = relu_layer(sigma, side.relu_share)
            torch.addcmul(sigma, theta, slope, out=theta)
        turned = _aggregate(theta if side.tangent else sigma, [rows.pooling], [cols.pooling])
        pooled.append(turned if number % 2 else turned.T)
    return torch.stack(pooled)


def _aggregate(
    state: torch.Tensor, left: list[torch.Tensor], right: list[torch.Tensor]
) -> torch.Tensor:
    """The transpose of the sum of P S P'^T."""
    halves = (sparse_product(matrix, state).T.contiguous() for matrix in left)
    terms = map(sparse_product, right, halves)
    return sum(terms, next(terms))
