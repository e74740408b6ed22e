"""What a data set holds, and what its kernel would cost."""

import time

import numpy as np

from gntk_bench.architecture import Architecture
from gntk_bench.graphs import GraphSet
from gntk_bench.kernels.backends.base import Backend
from gntk_bench.kernels.engine.passes import run_pass, warm_up
from gntk_bench.kernels.engine.pieces import compress
from gntk_bench.kernels.engine.tiling import memory_needed
from gntk_bench.readout import readout_of
from gntk_bench.refinement import graph_colours, weisfeiler_lehman

_SAMPLED_CLASSES = 8000


def wl_groups(graphs: GraphSet) -> np.ndarray:
    """A number for each graph, shared by those that 1-WL never tells apart."""
    distinct = 0
    for colours in weisfeiler_lehman(graphs):
        if distinct == (distinct := len(np.unique(colours))):
            break
    return np.unique(graph_colours(colours, graphs.offsets), return_inverse=True)[1]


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
    """Seconds, scaled up from a timed sample by the pairs of colour classes; and bytes."""
    pieces, _ = compress(graphs, arch, readout_of(graphs, arch))
    order = np.random.default_rng(0).permutation(len(pieces.sizes))
    classes = np.cumsum(pieces.sizes[order])
    count = max(1, int(np.searchsorted(classes, _SAMPLED_CLASSES, side="right")))
    warm_up(backend, arch)
    start = time.perf_counter()
    run_pass([graphs[pieces.example[order[:count]]]], arch, backend)
    seconds = (time.perf_counter() - start) * (classes[-1] / classes[count - 1]) ** 2
    return float(seconds), memory_needed([pieces], arch, arch.blocks + 1, backend)
