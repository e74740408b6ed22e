"""What a data set holds, and what its kernel would cost."""

import time
from itertools import islice

import numpy as np

from gntk_bench.architecture import Architecture
from gntk_bench.graphs import GraphSet
from gntk_bench.kernels.backends.base import Backend
from gntk_bench.kernels.engine.passes import run_pass, warm_up
from gntk_bench.kernels.engine.pieces import compress
from gntk_bench.kernels.engine.tiling import memory_needed
from gntk_bench.readout import readout_of
from gntk_bench.refinement import distinct_graphs, refine, weisfeiler_lehman

_SAMPLED_NODES = 12_000
_FIRST_ROUNDS = 4


def wl_groups(graphs: GraphSet) -> np.ndarray:
    """A number for each graph, shared by those that 1-WL never tells apart."""
    groups = np.arange(len(graphs))
    # A few rounds tell most graphs apart, so only the rest need refining to the end.
    colours = next(islice(weisfeiler_lehman(graphs), _FIRST_ROUNDS, None))
    alike = distinct_graphs(colours, graphs.offsets)[1]
    unsure = np.flatnonzero(np.bincount(alike)[alike] > 1)
    if len(unsure):
        rest, distinct = graphs[unsure], 0
        for colours in weisfeiler_lehman(rest):
            if distinct == (distinct := len(np.unique(colours))):
                break
        groups[unsure] = unsure[distinct_graphs(colours, rest.offsets)[1]]
    return np.unique(groups, return_inverse=True)[1]


def label_conflicts(groups: np.ndarray, labels: np.ndarray) -> tuple[list[np.ndarray], int]:
    """The groups with more than one label, and the fewest graphs that must be got wrong in them."""
    conflicts, lost = [], 0
    for group in np.flatnonzero(np.bincount(groups) > 1):
        members = np.flatnonzero(groups == group)
        counts = np.unique(labels[members], return_counts=True)[1]
        if len(counts) > 1:
            conflicts.append(members)
            lost += len(members) - counts.max()
    return conflicts, int(lost)


def kernel_cost(graphs: GraphSet, arch: Architecture, backend: Backend) -> tuple[float, int]:
    """Seconds and bytes, scaled up from a timed sample of the distinct graphs."""
    colours = next(islice(refine(graphs.features, arch.propagation(graphs)), arch.blocks, None))
    order = np.random.default_rng(0).permutation(distinct_graphs(colours, graphs.offsets)[0])
    nodes = np.cumsum(graphs.sizes[order])
    count = max(1, int(np.searchsorted(nodes, _SAMPLED_NODES, side="right")))
    sample, matrices = graphs[order[:count]], arch.blocks + 1
    warm_up(backend, arch)
    start = time.perf_counter()
    run_pass([sample], arch, backend)
    seconds = (time.perf_counter() - start) * (nodes[-1] / nodes[count - 1]) ** 2
    pieces, _ = compress(sample, arch, readout_of(sample, arch))
    rest = 8 * matrices * (len(order) ** 2 - count**2)
    return float(seconds), memory_needed([pieces], arch, matrices, backend) + rest
