"""Refusing, before any work, a job whose square matrices cannot fit."""

from itertools import islice

import numpy as np
import torch

from gntk_bench.devices import free_memory
from gntk_bench.graphs import GraphSet
from gntk_bench.kernels.engine.tiling import require_memory
from gntk_bench.refinement import graph_colours, weisfeiler_lehman

_WORKING_COPIES = 2  # a family's own matrix, and a training block


def require_room_for_matrices(
    graphs: GraphSet, matrices: int, *, has_landmarks: bool, rounds: int | None = None
) -> None:
    """With `rounds`, graphs that so many rounds of WL leave together need only one row."""
    cpu, rows, pair = torch.device("cpu"), len(graphs), 8 * (matrices + _WORKING_COPIES)
    if rounds is not None and graphs.level == "graph" and pair * rows**2 > free_memory(cpu):
        colours = next(islice(weisfeiler_lehman(graphs), rounds, None))
        rows = len(np.unique(graph_colours(colours, graphs.offsets)))
    methods = "" if has_landmarks else "method=gntk "
    count = 100 if graphs.level == "graph" else 1000
    require_memory(
        pair * rows**2,
        cpu,
        f"the exact kernel of {rows:,} distinct {graphs.noun}",
        f"approximate it with {methods}landmarks={count}, or use fewer with subsample",
    )
