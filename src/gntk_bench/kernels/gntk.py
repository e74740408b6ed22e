"""The Graph Neural Tangent Kernel: the driver that every back end shares."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from scipy.sparse import csr_array

from gntk_bench.architecture import Architecture
from gntk_bench.conversion.sets import Graphs, align, as_graph_set
from gntk_bench.errors import InputError
from gntk_bench.graphs import GraphSet, adjacency_from_edges
from gntk_bench.kernels import tiling
from gntk_bench.kernels.backends import select_backend
from gntk_bench.kernels.backends.base import Backend
from gntk_bench.kernels.filling import Canvas
from gntk_bench.kernels.packing import pack
from gntk_bench.kernels.panels import Panels, build_panels
from gntk_bench.kernels.pieces import Pieces, compress, split_large
from gntk_bench.kernels.tile_log import TileLog
from gntk_bench.kernels.variances import variances
from gntk_bench.sparse import offsets_of

# Raised when a correction changes any kernel or score, so that stored ones are not reused.
FORMULA_VERSION = 1


def gntk(
    graphs: Graphs,
    others: Graphs | None = None,
    *,
    arch: Architecture,
    backend: str = "auto",
    device: str | torch.device = "cpu",
    dtype: str | torch.dtype = "float64",
    memory_gb: float | None = None,
    progress: bool = False,
) -> torch.Tensor:
    """The GNTK of Du et al. (2019), section 3.2: Theta(G, G'), unscaled.

    Args:
        graphs: a PyG dataset, a list of PyG or networkx graphs, or what `load_graphs` returns.
        others: the graphs of the columns; `graphs` again by default.
        arch: the architecture whose infinite-width limit is wanted.
        backend: `auto`, `numba` (CPU), `torch` (CPU or GPU) or `triton` (GPU).
        device: where to compute, and where the result lies.
        dtype: the precision of the inner loop, `float64` or `float32`.
        memory_gb: the budget for tiles, apart from the graphs and the result.
        progress: show a progress bar.

    Returns:
        A float64 tensor of shape `[len(graphs), len(others)]`.
    """
    arch.require_kernel()
    engine = select_backend(backend, device, dtype, memory_gb)
    sides = [as_graph_set(graphs)]
    if others is not None:
        sides = align(sides[0], as_graph_set(others))
    rows, cols = len(sides[0]), len(sides[-1])
    tiling.require_memory(
        16 * rows * cols,
        engine.device,
        f"a matrix of {rows:,} by {cols:,} graphs, and one copy,",
        "compute it a block of rows at a time, with gntk(graphs[a:b], graphs, ...)",
    )
    return gram_stack(sides, arch, engine, [arch.readout_depths], progress).full(0)


def gntk_diagonal(graphs: GraphSet, arch: Architecture, backend: Backend) -> np.ndarray:
    """Each graph's kernel with itself, from small blocks along the diagonal."""
    found = []
    for start in range(0, len(graphs), 64):
        stack = gram_stack([graphs[start : start + 64]], arch, backend, [arch.readout_depths])
        found.append(stack.values[0].diagonal().cpu().numpy()[stack.positions[0][-1]])
    return np.concatenate(found)


@dataclass(frozen=True)
class GramStack:
    """Gram matrices over distinct graphs.

    Attributes:
        values: `[readouts, distinct rows, distinct columns]`.
        positions: for rows and for columns, `[blocks + 1, graphs]`: where a graph is in `values`,
            for a readout that ends at each depth. Graphs that are alike there share a position.
    """

    values: torch.Tensor
    positions: tuple[np.ndarray, np.ndarray]

    def full(self, readout: int) -> torch.Tensor:
        """One readout's matrix, with a row and a column for every graph."""
        down, across = (torch.as_tensor(p[-1], device=self.values.device) for p in self.positions)
        return self.values[readout][down[:, None], across]


def gram_stack(
    sides: Sequence[GraphSet],
    arch: Architecture,
    backend: Backend,
    readouts: Sequence[range],
    progress: bool = False,
    log: TileLog | None = None,
    tangent: bool = True,
) -> GramStack:
    """Run the recursion once, and sum its pooled kernels over each range of depths in `readouts`.

    `sides` holds one set of graphs for a square matrix, or two aligned sets for a cross matrix.
    Tiles that `log` has are not computed, and the others are added to it.
    Without `tangent` the result is the NNGP kernel: Sigma, in place of Theta.
    """
    canvas, graphs, representatives = _plan(sides, arch, backend, readouts, progress, log, tangent)
    values = canvas.fill(log)
    positions = (
        _merge_pieces(values, graphs[0], len(sides[0]))[representatives[0]],
        _merge_pieces(values.mT, graphs[-1], len(sides[-1]))[representatives[-1]],
    )
    if not values.sum().isfinite():
        raise InputError("the kernel overflows float64: scale the features, or use fewer blocks")
    return GramStack(values, positions)


def gram_shard(
    graphs: GraphSet,
    arch: Architecture,
    backend: Backend,
    readouts: Sequence[range],
    log: TileLog,
    shard: tiling.Shard,
    tangent: bool = True,
) -> bool:
    """Add one shard's tiles to `log`. Returns whether `gram_stack` would now find them all."""
    canvas, _, _ = _plan([graphs], arch, backend, readouts, False, log, tangent, shard.count)
    return canvas.fill_shard(log, shard)


def warm_up(backend: Backend, arch: Architecture) -> None:
    """Compile the back end's code for `arch`, on paths of each size that it treats apart."""
    plain = replace(arch, blocks=2, aggregate="sum")
    for sizes in ((30, 60), (70,)):
        offsets = offsets_of(list(sizes))
        nodes = np.arange(offsets[-1])
        inner = np.setdiff1d(nodes, offsets)
        adjacency = adjacency_from_edges(inner, inner - 1, len(nodes))
        paths = GraphSet(csr_array(1.0 + nodes[:, None]), adjacency, offsets)
        gram_stack([paths], plain, backend, [plain.readout_depths])


def _plan(
    sides: Sequence[GraphSet],
    arch: Architecture,
    backend: Backend,
    readouts: Sequence[range],
    progress: bool,
    log: TileLog | None,
    tangent: bool,
    shards: int = 1,
) -> tuple[Canvas, list[np.ndarray], Sequence[np.ndarray]]:
    """The canvas; and for each side, the graph of each of its pieces and its representatives."""
    arch.require_kernel()
    whole, representatives = zip(*(compress(graphs, arch) for graphs in sides), strict=True)
    limits = tiling.limits(backend, whole, arch.blocks, shards)
    limits = log.agree_on(limits, backend.budget) if log else limits
    pieces = [split_large(side, limits.piece, arch.blocks) for side in whole]
    tiling.require_room(pieces, arch, len(readouts), backend)
    panels = [replace(_lay_out(side, arch, backend, limits), tangent=tangent) for side in pieces]
    tiles = tiling.tiles(panels[0], panels[-1], backend, limits.edge)
    graphs = [side.graph[laid.order] for side, laid in zip(pieces, panels, strict=True)]
    canvas = Canvas(panels[0], panels[-1], tiles, readouts, backend, progress)
    return canvas, graphs, representatives


def _lay_out(pieces: Pieces, arch: Architecture, backend: Backend, limits: tiling.Limits) -> Panels:
    variance = variances(pieces, arch, backend, limits.piece**2)
    packing = pack(pieces.sizes, backend.capacity, backend.most_pieces)
    return build_panels(pieces, packing, variance, arch, backend.slots)


def _merge_pieces(values: torch.Tensor, graph_of_row: np.ndarray, graphs: int) -> np.ndarray:
    """Add up the rows of each split graph, in place. Returns the row that holds each graph."""
    distinct, first = np.unique(graph_of_row, return_index=True)
    row_of_graph = np.zeros(graphs, dtype=np.int64)
    row_of_graph[distinct] = first
    for row in np.setdiff1d(np.arange(len(graph_of_row)), first):
        values[:, row_of_graph[graph_of_row[row]]] += values[:, row]
    return row_of_graph
