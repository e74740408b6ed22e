"""The recursion fused for NVIDIA GPUs.

A pair of small panels stays on chip through all blocks, and aggregates by dense products on the
tensor cores. Any other tile streams through memory, in two fused passes a block.
"""

import math
import os
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import torch
import triton

from gntk_bench.errors import InputError
from gntk_bench.kernels.backends.base import Backend, Tile
from gntk_bench.kernels.backends.tables import Tables, flatten
from gntk_bench.kernels.backends.triton_kernels import on_chip, streamed
from gntk_bench.kernels.engine.panels import Panels
from gntk_bench.sparse import owners_of

_ON_CHIP = (32, 64)  # the capacities whose pairs fit in registers
_SHARED_MATRICES = 4  # an on-chip program stages up to this many in shared memory
_STREAMED_CAPACITY = 512
_PADDING = 128  # streamed planes are padded to a multiple of every program's side
# Measured best on an H200: a program's rows, columns and warps, by whether it transposes;
# and the pairs of slots that each warp holds on chip.
_SHAPES = {False: (2, 128, 2), True: (8, 128, 4)}
_PAIRS_PER_WARP = 512


@cache
def shared_memory(device: torch.device) -> float:
    """The bytes that Triton lets one program have there. Its interpreter sets no limit."""
    if device.type != "cuda":
        return math.inf
    return triton.runtime.driver.active.utils.get_device_properties(device.index)["max_shared_mem"]


class TritonBackend(Backend):
    name = "triton"
    most_pieces = 16
    by_class = False

    def __post_init__(self) -> None:
        if self.device.type != "cuda" and os.environ.get("TRITON_INTERPRET") != "1":
            raise InputError(
                "the triton back end needs a GPU: set backend.device=cuda on a machine that has "
                "one, or use backend=auto"
            )

    @property
    def on_chip_capacities(self) -> tuple[int, ...]:
        """Those whose programs this device holds with room to spare. Larger pieces are streamed."""
        pairs = shared_memory(self.device) / (_SHARED_MATRICES * self.dtype.itemsize)
        return tuple(capacity for capacity in _ON_CHIP if capacity**2 < pairs)

    def capacity(self, classes: int) -> int:
        fitting = (capacity for capacity in self.on_chip_capacities if classes <= capacity)
        return next(fitting, max(classes, _STREAMED_CAPACITY))

    def slots(self, filled: np.ndarray, capacities: np.ndarray) -> np.ndarray:
        return np.where(np.isin(capacities, self.on_chip_capacities), capacities, filled)

    def can_share_tile(self, capacity: int, other: int) -> bool:
        return capacity == other or min(capacity, other) not in self.on_chip_capacities

    def tile_edge(self, slots: int) -> int:
        return max(4096, min(8192, slots // 6))

    def bytes_per_pair(self, rules: int) -> int:
        return (2 + 2 * rules) * self.dtype.itemsize

    def prepare(
        self, rows: Panels, cols: Panels, tiles: list[Tile]
    ) -> Callable[[Tile], torch.Tensor]:
        down = _Side(rows, self)
        across = down if rows is cols else _Side(cols, self)

        def pool(tile: Tile) -> torch.Tensor:
            small = down.is_small(tile.rows) and across.is_small(tile.cols)
            with torch.cuda.device(self.device if self.device.type == "cuda" else -1):
                return (_pool_on_chip if small else _pool_streamed)(down, across, tile)

        return pool


class _Dense(NamedTuple):
    """The panels of one on-chip capacity, each with its matrices dense and side by side."""

    inputs: torch.Tensor  # [panels, slots, width]
    hops: torch.Tensor  # [panels, blocks - 1, rules, slots, slots]
    terms: torch.Tensor  # [panels, blocks, layers, (gain, bias), slots]
    pooling: torch.Tensor  # [panels, blocks, pieces, slots]


class _Side:
    """`Panels` on the device."""

    def __init__(self, panels: Panels, backend: TritonBackend) -> None:
        self.panels = panels
        self.host = flatten(panels, np.dtype(f"f{backend.dtype.itemsize}"))
        uploaded: list[Any] = [torch.as_tensor(table, device=backend.device) for table in self.host]
        self.tables: Any = Tables(*uploaded)
        self.terms = torch.stack(uploaded[-2:], dim=2)  # gain and bias
        self.rules = len(panels.blocks[-1].hops)
        self.width = panels.blocks[0].hops[0].shape[1]
        self._dense = {
            capacity: self._densify(range(*np.flatnonzero(found)[[0, -1]] + [0, 1]), capacity)
            for capacity in backend.on_chip_capacities
            if (found := panels.capacities == capacity).any()
        }

    def is_small(self, band: range) -> bool:
        return self.panels.capacities[band.start] in self._dense

    def dense(self, band: range) -> _Dense:
        capacity = self.panels.capacities[band.start]
        first = int((self.panels.capacities > capacity).sum())
        return _Dense(*(t[band.start - first : band.stop - first] for t in self._dense[capacity]))

    def rows(self, first: int, count: int, columns: int, origin: int = 0) -> torch.Tensor:
        """Rows of the stacked matrix, dense, with each source at `(source - origin) % columns`."""
        entries = slice(*self.host.pointers[[first, first + count]].tolist())
        lengths = self.tables.pointers[first : first + count + 1].diff()
        row = torch.repeat_interleave(lengths, output_size=entries.stop - entries.start)
        dense = self.tables.weights.new_zeros(count, columns)
        dense[row, (self.tables.sources[entries] - origin) % columns] = self.tables.weights[entries]
        return dense

    def _densify(self, band: range, capacity: int) -> _Dense:
        count, blocks = len(band), self.panels.blocks
        slots, pieces = [block.slots(band) for block in blocks], self.panels.pieces(band)
        new = self.tables.weights.new_zeros
        hops = new(count, len(blocks) - 1, self.rules, capacity, capacity)
        pooling = new(count, len(blocks), TritonBackend.most_pieces, capacity)
        first_piece = self.panels.first_piece[band.start : band.stop + 1] - pieces.start
        panel = owners_of(first_piece)
        place = torch.as_tensor(np.stack([panel, np.arange(len(pieces)) - first_piece[panel]]))
        panel_of_piece, rank = place.to(hops.device)
        for b, (block, span) in enumerate(zip(blocks, slots, strict=True)):
            for rule in range(self.rules if b else 0):
                first = self.host.first_hop[b] + rule * block.offsets[-1] + span.start
                rows = self.rows(first, len(span), capacity, slots[b - 1].start)
                hops[:, b - 1, rule] = rows.view(count, capacity, capacity)
            first = self.host.first_pool[b] + pieces.start
            pooling[panel_of_piece, b, rank] = self.rows(first, len(pieces), capacity, span.start)
        terms = torch.stack([self.terms[b, ..., s.start : s.stop] for b, s in enumerate(slots)])
        inputs = self.rows(slots[0].start, len(slots[0]), _pad(self.width, 16))
        return _Dense(
            inputs.view(count, capacity, -1),
            hops,
            terms.unflatten(-1, (count, capacity)).movedim(3, 0).contiguous(),
            pooling,
        )


def _pool_on_chip(down: _Side, across: _Side, tile: Tile) -> torch.Tensor:
    rows, cols = down.dense(tile.rows), across.dense(tile.cols)
    row_first, col_first = (
        side.tables.first_piece[band.start : band.stop + 1] - side.panels.pieces(band).start
        for side, band in ((down, tile.rows), (across, tile.cols))
    )
    shape = len(down.panels.pieces(tile.rows)), len(across.panels.pieces(tile.cols))
    pooled = rows.inputs.new_zeros(len(down.panels.blocks), *shape)
    (_, height, width), across_height = rows.inputs.shape, cols.inputs.shape[1]
    on_chip[len(tile.rows), len(tile.cols)](
        *(*rows, row_first, *cols, col_first, pooled, *shape, width),
        *(len(pooled), down.rules, down.panels.mlp_layers, int(tile.on_diagonal)),
        M=height,
        N=across_height,
        PIECES=TritonBackend.most_pieces,
        BIASED=down.terms.numel() > 0,
        RELU_SHARE=down.panels.relu_share,
        TANGENT=down.panels.tangent,
        num_warps=height * across_height // _PAIRS_PER_WARP,
    )
    return pooled


def _pool_streamed(down: _Side, across: _Side, tile: Tile) -> torch.Tensor:
    """Each block transposes the state, so the sides swap, as in the other back ends."""
    sides = [(down, tile.rows), (across, tile.cols)]
    first = across.panels.blocks[0].slots(tile.cols)
    inputs = down.tables.weights.new_zeros(1, 1, across.width, _pad(len(first)))
    inputs[0, 0, :, : len(first)] = across.rows(first.start, len(first), across.width).T
    halves, pooled = inputs, []
    for b in range(len(down.panels.blocks)):
        (rows, row_band), (cols, col_band) = sides
        row_slots, col_slots = (side.panels.blocks[b].slots(band) for side, band in sides)
        state = inputs.new_empty(1, 2, _pad(len(row_slots)), _pad(len(col_slots)))
        terms = rows.terms[b, ..., row_slots.start :], cols.terms[b, ..., col_slots.start :]
        _multiply(rows, *_hop(rows, row_band, b), halves, state, len(col_slots), terms)
        del halves

        pieces = [side.panels.pieces(band) for side, band in sides]
        partial = inputs.new_empty(1, 1, state.shape[3], _pad(len(pieces[0])))
        total = inputs.new_empty(1, 1, _pad(len(pieces[0])), _pad(len(pieces[1])))
        plane = state[:, 1:] if down.panels.tangent else state[:, :1]
        _multiply(rows, *_pooling(rows, row_band, b), plane, partial, len(col_slots))
        _multiply(cols, *_pooling(cols, col_band, b), partial, total, len(pieces[0]))
        found = total[0, 0, : len(pieces[0]), : len(pieces[1])]
        pooled.append(found.T if b % 2 else found)

        if b + 1 < len(down.panels.blocks):
            span, stride, origin = _hop(rows, row_band, b + 1)
            halves = inputs.new_empty(rows.rules, 2, state.shape[3], _pad(len(span)))
            for rule, half in enumerate(halves.split(1)):
                shifted = range(span.start + rule * stride, span.stop + rule * stride)
                _multiply(rows, shifted, 0, origin, state, half, len(col_slots))
        del state, plane
        sides.reverse()
    return torch.stack(pooled)


def _hop(side: _Side, band: range, b: int) -> tuple[range, int, int]:
    """A hop's rows in the stacked matrix, the rows from rule to rule, and its first source."""
    block, first = side.panels.blocks[b], int(side.host.first_hop[b])
    slots = block.slots(band)
    origin = side.panels.blocks[b - 1].slots(band).start if b else 0
    return range(first + slots.start, first + slots.stop), int(block.offsets[-1]), origin


def _pooling(side: _Side, band: range, b: int) -> tuple[range, int, int]:
    pieces, first = side.panels.pieces(band), int(side.host.first_pool[b])
    origin = side.panels.blocks[b].slots(band).start
    return range(first + pieces.start, first + pieces.stop), 0, origin


def _multiply(
    side: _Side,
    rows: range,
    rule_stride: int,
    first_source: int,
    source: torch.Tensor,
    target: torch.Tensor,
    width: int,
    terms: tuple[torch.Tensor, torch.Tensor] | None = None,
) -> None:
    """`target = rows @ source`, both `[rules, planes, rows, columns]`.

    With bias `terms`, the block's ReLU layers follow. Without, the product is stored transposed.
    """
    transpose = terms is None
    row_terms, col_terms = terms or (side.terms[0], side.terms[0])
    down, across, warps = _SHAPES[transpose]
    streamed[triton.cdiv(len(rows), down), triton.cdiv(width, across)](
        *(side.tables.pointers, side.tables.sources, side.tables.weights),
        *(rows.start, rule_stride, first_source, len(source)),
        *(source, *source.stride()[1:3], target, *target.stride()[1:3], len(rows), width),
        *(side.panels.mlp_layers, row_terms, col_terms, row_terms.stride(1), col_terms.stride(1)),
        READ=source.shape[1],
        WRITE=target.shape[1],
        TRANSPOSE=transpose,
        BIASED=side.terms.numel() > 0,
        RELU_SHARE=side.panels.relu_share,
        ROWS=down,
        COLS=across,
        num_warps=warps,
    )


def _pad(size: int, multiple: int = _PADDING) -> int:
    return triton.cdiv(size, multiple) * multiple
