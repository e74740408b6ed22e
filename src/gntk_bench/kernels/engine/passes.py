"""A pass: one run of the recursion, which gives the kernel at every depth."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from scipy.sparse import csr_array

from gntk_bench.architecture import Architecture
from gntk_bench.errors import InputError
from gntk_bench.graphs import GraphSet, adjacency_from_edges
from gntk_bench.kernels.backends.base import Backend
from gntk_bench.kernels.engine import tiling
from gntk_bench.kernels.engine.filling import TiledMatrix
from gntk_bench.kernels.engine.packing import pack
from gntk_bench.kernels.engine.panels import Panels, build_panels
from gntk_bench.kernels.engine.pieces import Pieces, compress
from gntk_bench.kernels.engine.tile_log import TileLog
from gntk_bench.kernels.engine.variances import variances
from gntk_bench.readout import readout_of
from gntk_bench.sparse import offsets_of


@dataclass(frozen=True)
class Pass:
    """Matrices over distinct examples.

    Attributes:
        values: `[sums, distinct rows, distinct columns]`.
        positions: for rows and for columns, `[blocks + 1, examples]`: where an example is in
            `values`, for a sum that ends at each depth. Examples alike there share a position.
    """

    values: torch.Tensor
    positions: tuple[np.ndarray, np.ndarray]

    def full(self, which: int = 0) -> torch.Tensor:
        """One sum's matrix, with a row and a column for every example."""
        down, across = (torch.as_tensor(p[-1], device=self.values.device) for p in self.positions)
        return self.values[which][down[:, None], across]


def run_pass(
    sides: Sequence[GraphSet],
    arch: Architecture,
    backend: Backend,
    sums: Sequence[range] | None = None,
    *,
    readouts: Sequence[csr_array] | None = None,
    tangent: bool = True,
    log: TileLog | None = None,
    progress: bool = False,
) -> Pass:
    """Run the recursion once, and add up its pooled kernels over ranges of depths.

    Args:
        sides: one set of graphs for a square matrix, or two aligned sets for a cross matrix.
        sums: the ranges of depths to add up, one for each matrix; by default the one `arch` reads.
        readouts: each side's examples; by default its graphs.
        tangent: False gives the NNGP kernel: Sigma, in place of Theta.
        log: tiles that it has are not computed, and the others are added to it.
    """
    readouts = readouts or [readout_of(graphs, arch) for graphs in sides]
    pieces, representatives = _compress(sides, readouts, arch, backend)
    matrix, examples = _plan(pieces, arch, backend, sums or [arch.readout_depths], tangent, log)
    values = matrix.fill(log, progress)
    positions = (
        _merge_pieces(values, examples[0], readouts[0].shape[0])[representatives[0]],
        _merge_pieces(values.mT, examples[-1], readouts[-1].shape[0])[representatives[-1]],
    )
    if not values.sum().isfinite():
        raise InputError("the kernel overflows float64: scale the features, or use fewer blocks")
    return Pass(values, positions)


def run_shard(
    graphs: GraphSet,
    arch: Architecture,
    backend: Backend,
    sums: Sequence[range],
    log: TileLog,
    shard: tiling.Shard,
    tangent: bool = True,
) -> bool:
    """Add one shard's tiles to `log`. Returns whether `run_pass` would now find them all."""
    pieces, _ = _compress([graphs], [readout_of(graphs, arch)], arch, backend)
    matrix, _ = _plan(pieces, arch, backend, sums, tangent, log, shard.count)
    return matrix.fill_shard(log, shard)


def warm_up(backend: Backend, arch: Architecture) -> None:
    """Compile the back end's code for `arch`, on paths of each size that it treats apart."""
    plain = replace(arch, blocks=2, aggregate="sum")
    for sizes in ((30, 60), (70,)):
        offsets = offsets_of(list(sizes))
        nodes = np.arange(offsets[-1])
        inner = np.setdiff1d(nodes, offsets)
        adjacency = adjacency_from_edges(inner, inner - 1, len(nodes))
        run_pass([GraphSet(csr_array(1.0 + nodes[:, None]), adjacency, offsets)], plain, backend)


def _compress(
    sides: Sequence[GraphSet], readouts: Sequence[csr_array], arch: Architecture, backend: Backend
) -> tuple[list[Pieces], list[np.ndarray]]:
    arch.require_kernel()
    found = [
        compress(side, arch, readout, backend.by_class)
        for side, readout in zip(sides, readouts, strict=True)
    ]
    return [pieces for pieces, _ in found], [representatives for _, representatives in found]


def _plan(
    whole: list[Pieces],
    arch: Architecture,
    backend: Backend,
    sums: Sequence[range],
    tangent: bool,
    log: TileLog | None,
    shards: int = 1,
) -> tuple[TiledMatrix, list[np.ndarray]]:
    """The matrix to fill; and for each side, the example of each of its pieces."""
    own = tiling.limits(backend, whole, arch.blocks, shards)
    # Cut first: limits that are too small must not be logged, and so bind a larger budget.
    pieces = tiling.cut(whole, own.piece, arch.blocks, backend)
    limits = log.agree_on(own, backend.budget) if log else own
    if limits.piece != own.piece:
        pieces = tiling.cut(whole, limits.piece, arch.blocks, backend)
    tiling.require_room(pieces, arch, len(sums), backend)
    panels = [replace(_lay_out(side, arch, backend, limits), tangent=tangent) for side in pieces]
    tiles = tiling.tiles(panels[0], panels[-1], backend, limits.edge)
    examples = [side.example[laid.order] for side, laid in zip(pieces, panels, strict=True)]
    return TiledMatrix(panels[0], panels[-1], tiles, sums, backend), examples


def _lay_out(pieces: Pieces, arch: Architecture, backend: Backend, limits: tiling.Limits) -> Panels:
    variance = variances(pieces, arch, backend, limits.piece**2)
    packing = pack(pieces.sizes, backend.capacity, backend.most_pieces)
    return build_panels(pieces, packing, variance, arch, backend.slots)


def _merge_pieces(values: torch.Tensor, example_of_row: np.ndarray, examples: int) -> np.ndarray:
    """Add up the rows of each split example, in place. Returns the row that holds each example."""
    distinct, first = np.unique(example_of_row, return_index=True)
    row_of_example = np.zeros(examples, dtype=np.int64)
    row_of_example[distinct] = first
    for row in np.setdiff1d(np.arange(len(example_of_row)), first):
        values[:, row_of_example[example_of_row[row]]] += values[:, row]
    return row_of_example
