"""Section 4 of Du et al.: labels from equation 3, and both sides of each theorem."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gntk_bench.architecture import Architecture
from gntk_bench.errors import ImpossibleError, InputError, require_integer, require_number
from gntk_bench.evaluation.bound import RANK_CUTOFF, Bound
from gntk_bench.evaluation.log import RunLog
from gntk_bench.graphs import GraphSet
from gntk_bench.kernels.backends.base import Backend
from gntk_bench.kernels.engine.passes import warm_up
from gntk_bench.kernels.gntk import GNTK
from gntk_bench.methods.search import Search
from gntk_bench.studies.study import Findings, Study

SIMPLE_GNN = Architecture(blocks=1, mlp_layers=1, aggregate="unit")


@dataclass(frozen=True)
class Theory(Study):
    """Kernel regression on training sets of each of `sizes`, tested on `test_size` other graphs.

    `alphas` are equation 3's coefficients for the powers 1, 2, 4, 6 and so on. Each beta is a
    random unit vector.
    """

    search: Search
    backend: Backend
    seed: int
    alphas: Sequence[float]
    sizes: Sequence[int]
    test_size: int

    def __post_init__(self) -> None:
        if self.search.architectures() != [SIMPLE_GNN]:
            raise ImpossibleError("the theorems are about arch=unit, with search=fixed")
        for alpha in self.alphas:
            require_number("study.alphas", alpha)
        for size in (*self.sizes, self.test_size):
            require_integer("each of study.sizes and study.test_size", size)
        if not any(self.alphas) or not self.sizes:
            raise InputError("study.sizes needs a size, and study.alphas a value that is not zero")

    def run(self, graphs: GraphSet, log: RunLog) -> Findings:
        needed, random = max(self.sizes) + self.test_size, np.random.default_rng(self.seed)
        if needed > len(graphs):
            raise InputError(f"study.sizes and .test_size need {needed} graphs, of {len(graphs)}")
        if graphs.edge_types:
            raise InputError("the theorems have no edge labels: set dataset.edge_labels=false")
        graphs = graphs[random.permutation(len(graphs))[:needed]]
        labels = self.labels(graphs, random)
        with log.stage("compile"):
            warm_up(self.backend, SIMPLE_GNN)
        with log.stage("kernel"):
            gram = GNTK(SIMPLE_GNN, backend=self.backend).gram(graphs).full()
        with log.stage("fit"):
            rows = [self._row(gram, labels, graphs.sizes, size) for size in self.sizes]
        notes = [
            "Theorem 4.2 says norm <= norm_bound, and Theorem 4.3 trace <= trace_bound",
            "norm_bound has Appendix A's constants; under section 3.2's it is sqrt(2) smaller",
            "test_loss is the mean of min(1, |error|); `term` is Theorem 4.1's, on the same labels",
        ]
        return Findings(rows, rows[-1], notes)

    def labels(self, graphs: GraphSet, random: np.random.Generator) -> np.ndarray:
        """Equation 3."""
        (rule,) = SIMPLE_GNN.propagation(graphs)
        betas = random.normal(size=(graphs.features.shape[1], len(self.alphas)))
        projections = rule @ (graphs.features @ (betas / np.linalg.norm(betas, axis=0)))
        powers = np.maximum(2 * np.arange(len(self.alphas)), 1)
        return np.add.reduceat(projections**powers @ np.array(self.alphas), graphs.offsets[:-1])

    def _row(
        self, gram: np.ndarray, labels: np.ndarray, nodes: np.ndarray, size: int
    ) -> dict[str, float]:
        train, test = slice(size), slice(-self.test_size, None)
        bound = Bound.of(gram, np.arange(size), labels[train])
        inverse = np.linalg.pinv(gram[train, train], rcond=RANK_CUTOFF, hermitian=True)
        errors = gram[test, train] @ (inverse @ labels[train]) - labels[test]
        even = sum((2 * k - 1) * abs(alpha) for k, alpha in enumerate(self.alphas[1:], start=1))
        return {
            "graphs": size,
            "rank": bound.rank,
            "norm": bound.norm,
            "norm_bound": 2 * abs(self.alphas[0]) + math.sqrt(2 * math.pi) * even,
            "trace": bound.trace,
            "trace_bound": 2 * size * int(nodes[train].max()) ** 2,
            "term": bound.term,
            "test_loss": float(np.abs(errors).clip(max=1).mean()),
        }
