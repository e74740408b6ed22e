"""Cutting a Gram matrix into tiles that fit a memory budget, and refusing one that cannot fit."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import combinations_with_replacement, product

import torch

from gntk_bench.architecture import Architecture
from gntk_bench.devices import free_memory
from gntk_bench.errors import InputError, require_integer
from gntk_bench.kernels.backends.base import Backend, Tile
from gntk_bench.kernels.engine import variances
from gntk_bench.kernels.engine.panels import Panels
from gntk_bench.kernels.engine.pieces import Pieces, UnsplittableError, largest_reach, split_large


@dataclass(frozen=True)
class Limits:
    """What a back end prefers, and its memory budget allows.

    Attributes:
        piece: the classes of the largest piece.
        edge: the slots along a tile's side, unless one panel has more.
    """

    piece: int
    edge: int


@dataclass(frozen=True)
class Shard:
    """One of `count` parts of a matrix, from 0."""

    index: int = 0
    count: int = 1

    def __post_init__(self) -> None:
        require_integer("shard.count", self.count)
        require_integer("shard.index", self.index, minimum=0)
        if self.index >= self.count:
            raise InputError(f"shard.index must be below shard.count; got {self.index}")

    def choose(self, costs: list[int]) -> set[int]:
        """This shard's tiles. From the dearest down, each goes to the shard that has least."""
        loads, chosen = [0] * self.count, set()
        for number in sorted(range(len(costs)), key=lambda k: -costs[k]):
            lightest = loads.index(min(loads))
            loads[lightest] += costs[number]
            if lightest == self.index:
                chosen.add(number)
        return chosen


def limits(backend: Backend, sides: Sequence[Pieces], blocks: int, shards: int = 1) -> Limits:
    budget = backend.budget // backend.workers
    state = backend.bytes_per_pair(max(len(sides[0].rules), 1))
    # At worst each class is a graph of its own, with a pooled value at each depth, held thrice.
    results = 3 * 8 * (blocks + 1)
    piece = math.isqrt(budget // _bytes_per_pair_in_piece(backend, sides))
    classes = max(int(side.offsets[-1]) for side in sides)
    if all(side.by_class for side in sides) and classes**2 <= piece**2 * backend.workers:
        piece = max(piece, classes)  # halos would cost one graph more than threads could gain
    edge = min(math.isqrt(budget // (state + results)), backend.tile_edge(classes))
    if shards > 1:  # enough tiles to share out evenly
        edge = min(edge, classes // math.isqrt(32 * shards))
    return Limits(piece=max(piece, 1), edge=edge)


def _bytes_per_pair_in_piece(backend: Backend, sides: Sequence[Pieces]) -> int:
    return max(backend.bytes_per_pair(max(len(sides[0].rules), 1)), variances.BYTES_PER_PAIR)


def cut(sides: Sequence[Pieces], limit: int, blocks: int, backend: Backend) -> list[Pieces]:
    """Each side in pieces of at most `limit` classes. A refusal names a budget that is enough."""
    reaches = [largest_reach(side, blocks - 1) for side in sides if side.sizes.max() > limit]
    if all(least <= limit for least, _ in reaches):
        with suppress(UnsplittableError):
            return [split_large(side, limit, blocks) for side in sides]
    reach = max(enough for _, enough in reaches)
    needed = reach**2 * _bytes_per_pair_in_piece(backend, sides) * backend.workers
    factor, free = (10 * needed // backend.budget + 1) / 10, free_memory(backend.device)
    raise InputError(
        f"one node reaches up to {reach:,} distinct nodes in {blocks - 1} hops, and the memory "
        f"budget holds {limit:,}: use fewer blocks, or multiply memory_gb by {factor:.1f}, to "
        f"{factor * backend.budget / 1e9:g}"
        + f" (but {backend.device} has {free / 1e9:,.1f} GB free)"
        * (needed > free)
    )


def tiles(rows: Panels, cols: Panels, backend: Backend, edge: int) -> list[Tile]:
    """Cover the matrix; only its upper triangle if both sides are the same."""
    if rows is cols:
        pairs = combinations_with_replacement(_bands(rows, backend, edge), 2)
        return [Tile(down, across, on_diagonal=down == across) for down, across in pairs]
    bands = product(_bands(rows, backend, edge), _bands(cols, backend, edge))
    return [Tile(down, across, on_diagonal=False) for down, across in bands]


def cost(tile: Tile, rows: Panels, cols: Panels) -> int:
    """The pairs of slots that the tile computes, over all blocks."""
    blocks = zip(rows.blocks, cols.blocks, strict=True)
    pairs = sum(
        len(down.slots(tile.rows)) * len(across.slots(tile.cols)) for down, across in blocks
    )
    return pairs // 2 if tile.on_diagonal else pairs


def _bands(side: Panels, backend: Backend, edge: int) -> list[range]:
    capacities = side.capacities.tolist()
    bands, first, slots = [], 0, 0
    for panel, capacity in enumerate(capacities):
        fits = slots + capacity <= edge and backend.can_share_tile(capacities[first], capacity)
        if slots and not fits:
            bands.append(range(first, panel))
            first, slots = panel, 0
        slots += capacity
    return [*bands, range(first, len(capacities))]


def memory_needed(sides: list[Pieces], arch: Architecture, matrices: int, backend: Backend) -> int:
    """The bytes of the results, the tables and the tiles."""
    results = 8 * matrices * sides[0].rows * sides[-1].rows
    tables = 0
    for side in sides:
        entries = sum(rule.nnz for rule in side.rules) + 2 * len(side.pooling) * arch.mlp_layers
        tables += 32 * arch.blocks * entries + 8 * side.rows * side.features.shape[1]
    pairs = int(sides[0].offsets[-1]) * int(sides[-1].offsets[-1])
    working = pairs * backend.bytes_per_pair(max(len(sides[0].rules), 1))
    return results + tables + min(backend.budget, working)


def require_room(sides: list[Pieces], arch: Architecture, matrices: int, backend: Backend) -> None:
    rows, cols = sides[0].rows, sides[-1].rows
    require_memory(
        memory_needed(sides, arch, matrices, backend),
        backend.device,
        f"{matrices} matrices of {rows:,} by {cols:,} distinct examples, and their tiles,",
        "use fewer graphs or blocks, or a smaller memory_gb",
    )


def require_memory(needed: int, device: torch.device, what: str, advice: str) -> None:
    free = free_memory(device)
    if needed > free:
        raise InputError(
            f"{what} would take {needed / 1e9:,.1f} GB, and {device} has {free / 1e9:,.1f} GB "
            f"free: {advice}"
        )
