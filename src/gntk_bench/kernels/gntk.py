"""The Graph Neural Tangent Kernel."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias

import numpy as np
import torch
from scipy.sparse import csr_array

from gntk_bench.architecture import Architecture
from gntk_bench.conversion.options import ReadOptions
from gntk_bench.conversion.raw import assemble
from gntk_bench.conversion.sets import (
    Graphs,
    as_graph_set,
    as_graph_sets,
    from_objects,
    members_of,
    warn_of_unused,
)
from gntk_bench.examples import Examples
from gntk_bench.graphs import GraphSet
from gntk_bench.kernels.backends import select_backend
from gntk_bench.kernels.backends.base import Backend
from gntk_bench.kernels.differentiable import BYTES_PER_PAIR_AND_LAYER, Side, differentiable_gntk
from gntk_bench.kernels.differentiable_rules import weighted_adjacency
from gntk_bench.kernels.engine import tiling
from gntk_bench.kernels.engine.passes import Pass, run_pass
from gntk_bench.kernels.gram import Gram
from gntk_bench.kernels.kernel import NodeKernel
from gntk_bench.kernels.pairs import Pairs, pair_kernel
from gntk_bench.readout import readout_of

_PAIRS_AT_ONCE = 2048
#: One side of `gntk`: loaded graphs, or a list of any others.
Given: TypeAlias = GraphSet | list[Any]


@dataclass(frozen=True)
class GNTK(NodeKernel):
    """Du et al. (2019), section 3.2, between graphs, nodes or pairs of nodes.

    Attributes:
        tangent: False reads out Sigma in place of Theta, which gives the NNGP kernel.
        backend: what computes it. A saved model does not keep this, and takes the CPU's.
    """

    arch: Architecture
    tangent: bool = True
    backend: Backend = field(default_factory=select_backend, compare=False)

    def __post_init__(self) -> None:
        self.arch.require_kernel()

    def readout(self, graphs: GraphSet) -> csr_array:
        return readout_of(graphs, self.arch)

    def pooled(
        self, graphs: GraphSet, others: GraphSet, down: csr_array, across: csr_array
    ) -> np.ndarray:
        return self._pass([graphs, others], [down, across]).full().cpu().numpy()

    def between(self, graphs: GraphSet, others: GraphSet) -> np.ndarray:
        if not (graphs.are_pairs and isinstance(graphs, Examples) and isinstance(others, Examples)):
            return super().between(graphs, others)
        (down, rows), (across, cols) = graphs.ends(), others.ends()
        sigma = self.covariance.between(down, across)
        theta = self.between(down, across) if self.tangent else None
        sides = Pairs(rows, self._within(graphs)), Pairs(cols, self._within(others))
        return pair_kernel(sigma, theta, *sides)

    def gram(self, graphs: GraphSet) -> Gram:
        if not (graphs.are_pairs and isinstance(graphs, Examples)):
            return self._square(graphs)
        ends, _ = graphs.ends()
        return self.gram_of_pairs(graphs, lambda kernel: kernel.gram(ends))

    def gram_of_pairs(self, pairs: Examples, gram_of_ends: Callable[["GNTK"], Gram]) -> Gram:
        sigma, (_, places) = gram_of_ends(self.covariance).full(), pairs.ends()
        theta = gram_of_ends(self).full() if self.tangent else None
        side = Pairs(places, None if pairs.directed else sigma[*places.T])
        return Gram(pair_kernel(sigma, theta, side, side), np.arange(len(pairs)))

    def node_gram(self, graphs: GraphSet) -> Gram:
        return self._square(graphs, "node")

    @property
    def covariance(self) -> "GNTK":
        return replace(self, tangent=False)

    def _within(self, pairs: Examples) -> np.ndarray | None:
        """Sigma between each pair's own ends, where the kernel reads that."""
        if pairs.directed:
            return None
        found = []
        for start in range(0, len(pairs), _PAIRS_AT_ONCE):
            ends, places = pairs[start : start + _PAIRS_AT_ONCE].ends()
            gram = self.covariance.gram(ends)
            found.append(gram.values[*gram.positions[places].T])
        return np.concatenate(found)

    def _square(self, graphs: GraphSet, level: str | None = None) -> Gram:
        found = self._pass([graphs], [readout_of(graphs, self.arch, level)])
        return Gram.compact(found.values[0].cpu().numpy(), found.positions[0][-1])

    def _pass(self, sides: list[GraphSet], readouts: list[csr_array]) -> Pass:
        return run_pass(sides, self.arch, self.backend, readouts=readouts, tangent=self.tangent)


def gntk(
    graphs: Graphs,
    others: Graphs | None = None,
    *,
    arch: Architecture,
    level: str = "graph",
    edge_weights: bool = False,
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
        level: `graph`, or `node` for a row and a column for every node, graph after graph.
        edge_weights: use the PyG graphs' `edge_weight`, on each side that has it. If any requires
            a gradient, they are used whatever this is.
        backend: `auto`, `numba` (CPU), `torch` (CPU or GPU) or `triton` (GPU).
        device: where to compute, and where the result lies.
        dtype: the precision of the inner loop, `float64` or `float32`.
        memory_gb: the budget for tiles, apart from the graphs and the result.
        progress: show a progress bar.

    Returns:
        A float64 tensor of shape `[len(graphs), len(others)]`, or of their nodes. If a graph's `x`
        or `edge_weight` requires a gradient, so does this; it is then computed in plain torch, far
        more slowly.

    Example:
        >>> import networkx as nx
        >>> from gntk_bench import Architecture, gntk
        >>> graphs = [nx.cycle_graph(3), nx.cycle_graph(4)]
        >>> gntk(graphs, arch=Architecture(blocks=1)).round().tolist()
        [[162.0, 216.0], [216.0, 288.0]]
        >>> gntk(graphs[:1], graphs[1:], arch=Architecture(blocks=1), level="node").shape
        torch.Size([3, 4])
    """
    arch.require_kernel()
    engine = select_backend(backend, device, dtype, memory_gb)
    given = [
        x if isinstance(x, GraphSet) else members_of(x) for x in (graphs, others) if x is not None
    ]
    learns_weights = any(_any_learnt(_edge_weights(side)) for side in given)
    learns_features = any(_any_learnt(_attribute(side, "x")) for side in given)
    read = list(map(_with_its_weights, given)) if edge_weights or learns_weights else given
    sides = [as_graph_set(read[0])] if others is None else as_graph_sets(*read)
    readouts = [readout_of(side, arch, level) for side in sides]
    if torch.is_grad_enabled() and (learns_weights or learns_features):
        return _with_gradients(given, sides, readouts, arch, engine.device)
    rows, cols = readouts[0].shape[0], readouts[-1].shape[0]
    tiling.require_memory(
        16 * rows * cols,
        engine.device,
        f"a matrix of {rows:,} by {cols:,} {level}s, and one copy,",
        "compute it a block of rows at a time, with gntk(graphs[a:b], graphs, ...)",
    )
    return run_pass(sides, arch, engine, readouts=readouts, progress=progress).full()


def _edge_weights(given: Given) -> list[Any]:
    """Each PyG graph's, as `from_pyg` finds them: `edge_weight`, or else a lone `edge_attr`."""
    if weights := _attribute(given, "edge_weight"):
        return weights
    attributes = _attribute(given, "edge_attr")
    return attributes if all(x is None or np.shape(x)[1:] in ((), (1,)) for x in attributes) else []


def _attribute(given: Given, name: str) -> list[Any]:
    """Each member's; or nothing, if none has it."""
    found = [] if isinstance(given, GraphSet) else [getattr(one, name, None) for one in given]
    return found if any(value is not None for value in found) else []


def _any_learnt(values: list[Any]) -> bool:
    return any(getattr(value, "requires_grad", False) for value in values)


def _with_its_weights(given: Given) -> Given:
    if not _edge_weights(given):
        return given
    options = ReadOptions(directed=True, labels=False, edge_weights=True)
    found = assemble(from_objects(given, options), options)
    warn_of_unused(found)
    return found


def _with_gradients(
    given: list[Given],
    sides: list[GraphSet],
    readouts: list[csr_array],
    arch: Architecture,
    device: torch.device,
) -> torch.Tensor:
    rows, cols = (int(side.offsets[-1]) for side in (sides[0], sides[-1]))
    within = sum(int(np.square(side.sizes).sum()) for side in sides)
    tiling.require_memory(
        BYTES_PER_PAIR_AND_LAYER * arch.blocks * arch.mlp_layers * (rows * cols + within),
        device,
        f"the gradients of {rows:,} by {cols:,} nodes",
        "pass fewer graphs at a time, or detach x and edge_weight",
    )

    def tensor(values: Any) -> torch.Tensor:
        return torch.as_tensor(values).to(device, torch.float64)

    found = []
    for members, side, readout in zip(given, sides, readouts, strict=True):
        features, adjacencies, sizes = tensor(side.features.toarray()), None, side.sizes.tolist()
        if _any_learnt(xs := _attribute(members, "x")):
            features = torch.cat([tensor(x).reshape(n, -1) for x, n in zip(xs, sizes, strict=True)])
        if _any_learnt(weights := _edge_weights(members)):
            # A graph without edges may have no weights.
            flat = [tensor([] if own is None else own).flatten() for own in weights]
            ends = _attribute(members, "edge_index")
            adjacencies = list(map(weighted_adjacency, ends, flat, sizes))
        found.append(Side.of(side, features, adjacencies, arch, readout))
    return differentiable_gntk(found[0], found[-1], arch)
