"""The Graph Neural Tangent Kernel."""

from dataclasses import dataclass, field

import numpy as np
import torch
from scipy.sparse import csr_array

from gntk_bench.architecture import Architecture
from gntk_bench.conversion.sets import Graphs, as_graph_set, as_graph_sets
from gntk_bench.graphs import GraphSet
from gntk_bench.kernels.backends import select_backend
from gntk_bench.kernels.backends.base import Backend
from gntk_bench.kernels.engine import tiling
from gntk_bench.kernels.engine.passes import Pass, run_pass
from gntk_bench.kernels.gram import Gram
from gntk_bench.kernels.kernel import NodeKernel
from gntk_bench.readout import readout_of


@dataclass(frozen=True)
class GNTK(NodeKernel):
    """Du et al. (2019), section 3.2.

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

    def gram(self, graphs: GraphSet) -> Gram:
        return self._square(graphs, "graph")

    def node_gram(self, graphs: GraphSet) -> Gram:
        return self._square(graphs, "node")

    def _square(self, graphs: GraphSet, level: str) -> Gram:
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
        backend: `auto`, `numba` (CPU), `torch` (CPU or GPU) or `triton` (GPU).
        device: where to compute, and where the result lies.
        dtype: the precision of the inner loop, `float64` or `float32`.
        memory_gb: the budget for tiles, apart from the graphs and the result.
        progress: show a progress bar.

    Returns:
        A float64 tensor of shape `[len(graphs), len(others)]`, or of their nodes.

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
    sides = [as_graph_set(graphs)] if others is None else as_graph_sets(graphs, others)
    readouts = [readout_of(side, arch, level) for side in sides]
    rows, cols = readouts[0].shape[0], readouts[-1].shape[0]
    tiling.require_memory(
        16 * rows * cols,
        engine.device,
        f"a matrix of {rows:,} by {cols:,} {level}s, and one copy,",
        "compute it a block of rows at a time, with gntk(graphs[a:b], graphs, ...)",
    )
    return run_pass(sides, arch, engine, readouts=readouts, progress=progress).full()
