"""`landmarks=N`: a job's landmark features, computed when they are first needed."""

from functools import lru_cache

import torch

from gntk_bench.devices import free_memory
from gntk_bench.evaluation.log import RunLog
from gntk_bench.graphs import GraphSet
from gntk_bench.kernels.engine.passes import warm_up
from gntk_bench.kernels.engine.tiling import require_memory
from gntk_bench.kernels.gntk import GNTK
from gntk_bench.kernels.kernel import Kernel
from gntk_bench.kernels.landmarks import Embedding, Landmarks
from gntk_bench.notes import Note

_MOST_GRAPHS_IN_A_MATRIX = 5000
_SQUARE_COPIES = 5  # of the points' matrix, while it is factorised
_KEPT_BYTES = 2**31


class Embeddings:
    """Of one set of graphs, however its features are read. The last few are kept."""

    def __init__(self, count: int, seed: int, graphs: GraphSet, log: RunLog) -> None:
        self._count, self._seed, self._log = count, seed, log
        drawn = Landmarks.first_drawn(graphs, count, seed)
        points, cpu, which = len(drawn), torch.device("cpu"), f"landmark {graphs.noun}"
        if graphs.level == "graph":
            points = int(graphs.sizes[drawn].sum())
            which += f"' {points:,} nodes"
        features = 8 * len(graphs) * points
        what = f"the features of {len(graphs):,} {graphs.noun} on {points:,} landmark points"
        require_memory(features + 8 * _SQUARE_COPIES * points**2, cpu, what, "lower landmarks")
        kept = min(_KEPT_BYTES, free_memory(cpu) // 4) // features
        self.of = lru_cache(maxsize=max(1, kept))(self._compute)
        if len(drawn) < len(graphs):
            log.note(Note("caveat", f"the kernel is approximate, from {len(drawn):,} {which}"))

    def around(self, kernel: Kernel) -> Landmarks:
        return Landmarks(kernel, self._count, self._seed)

    def _compute(self, kernel: Kernel, graphs: GraphSet) -> Embedding:
        if isinstance(kernel, GNTK):
            with self._log.stage("compile"):
                warm_up(kernel.backend, kernel.arch)
        with self._log.stage("kernel"):
            return self.around(kernel).gram(graphs)


def is_too_many_for_a_matrix(graphs: GraphSet) -> bool:
    """Up to this, a square matrix of the features' products is the quicker, and suits an SVM."""
    return len(graphs) > _MOST_GRAPHS_IN_A_MATRIX
