"""The orders of three generalisation bounds, beside the gap that trained GCNs really have."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np
from scipy.stats import spearmanr
from torch import nn

from gntk_bench.architecture import Architecture
from gntk_bench.errors import ImpossibleError, InputError, require_integer, require_number
from gntk_bench.evaluation.log import RunLog
from gntk_bench.evaluation.method import Method
from gntk_bench.evaluation.records import Candidate, Fitted, Problem
from gntk_bench.evaluation.tasks import TaskOptions
from gntk_bench.graphs import GraphSet
from gntk_bench.methods.gnn import GNNMethod
from gntk_bench.methods.search import Search
from gntk_bench.networks.blueprint import GNN
from gntk_bench.networks.recipe import Recipe
from gntk_bench.saved.network_model import NetworkModel
from gntk_bench.studies.study import Findings, Study, require_rising

GCN = Architecture(aggregate="symmetric", pool="mean")
TERMS = ("vc", "rademacher", "pac_bayes")


@dataclass(frozen=True)
class Sample:
    """What the terms take from the data: the primer's m, d and B, and the margin.

    Attributes:
        neighbourhood: the largest degree, plus one.
        feature_norm: the length of the longest row of features.
    """

    graphs: int
    neighbourhood: int
    feature_norm: float
    margin: float


def terms(weights: Sequence[np.ndarray], sample: Sample) -> dict[str, float]:
    """Without constants, for a GCN's three or more matrices, from the input's to the head's.

    The VC and Rademacher terms are from the table in Ramesh Kumar's primer (2021), and the
    PAC-Bayes term is Liao et al.'s (2020) for a GCN. The Rademacher term is for a network that
    repeats one hidden matrix, and gets the one of largest norm.
    """
    layers, width, d = len(weights), len(weights[0]), sample.neighbourhood
    spectral = np.array([np.linalg.norm(matrix.astype(np.float64), 2) for matrix in weights])
    frobenius = np.array([np.linalg.norm(matrix.astype(np.float64)) for matrix in weights])
    root = math.sqrt(sample.graphs)
    scale = sample.feature_norm / (sample.margin * root)

    ends, hidden = spectral[0] * spectral[-1], spectral[1:-1].max()  # the table's lambda and C
    xi = sum((d * hidden) ** power for power in range(layers - 1))
    logarithm = math.log(max(d * hidden * ends * xi**2, math.e))
    rademacher = width * d * ends * hidden * xi * math.sqrt(math.log(width) * logarithm)

    stable_ranks = np.square(frobenius / spectral).sum()
    size = float(d) ** (layers - 1) * layers**2 * width * math.log(layers * width)
    return {
        "vc": width**4 / root,
        "rademacher": float(scale * rademacher),
        "pac_bayes": float(scale * spectral.prod() * math.sqrt(size * stable_ranks)),
    }


@dataclass(frozen=True)
class WithoutBiases(GNN):
    """The bounds are about networks that have none."""

    def network(self, graphs: GraphSet, outputs: int, recipe: Recipe) -> nn.Module:
        network = super().network(graphs, outputs, recipe)
        for module in network.modules():
            if isinstance(module, nn.Linear):
                module.register_parameter("bias", None)
                # torch's default shrinks each layer's output, which stalls a deep network
                nn.init.kaiming_normal_(module.weight)
        return network


class _GCNMethod(GNNMethod):
    def blueprint(self, family: int) -> WithoutBiases:
        return WithoutBiases(self.architectures[family])


@dataclass(frozen=True, kw_only=True)
class Bounds(Study):
    """Trains `seeds` GCNs of each of `blocks` and `widths`, and tests them on all the other graphs.

    Each seed draws its own `train_size` graphs, which are the same for every depth and width.
    """

    method: Method
    task: TaskOptions
    search: Search
    trainer: Mapping[str, Any]
    seed: int
    blocks: Sequence[int]
    widths: Sequence[int]
    train_size: int
    seeds: int
    steps: int
    learning_rate: float
    margin: float

    def __post_init__(self) -> None:
        is_gcn = replace(self.search.base, blocks=1) == replace(GCN, blocks=1)
        is_plain = not (self.search.grid or self.task.class_weight)
        if not (type(self.method) is GNNMethod and is_gcn and is_plain):
            raise ImpossibleError(
                "the bounds are about method=gnn arch=kipf arch.pool=mean, with search=fixed and "
                "no class weights"
            )
        require_rising("study.blocks", self.blocks, minimum=2)
        require_rising("study.widths", self.widths, minimum=2)
        for name in ("train_size", "seeds", "steps"):
            require_integer(f"study.{name}", getattr(self, name))
        for name in ("learning_rate", "margin"):
            require_number(f"study.{name}", getattr(self, name), above=0)

    def run(self, graphs: GraphSet, log: RunLog) -> Findings:
        if graphs.labels is None or graphs.targets or len(graphs) <= self.train_size:
            raise InputError("the bounds need one label a graph, and more than study.train_size")
        task, targets = self.task.resolve(graphs.labels)
        if task.classes is None:
            raise InputError("the bounds are about classes, and these labels are values")
        if graphs.edge_types or (graphs.adjacency.data != 1).any():
            raise InputError("the bounds have no edge labels or weights: leave those unused")
        sample = Sample(
            graphs=self.train_size,
            neighbourhood=int(np.diff(graphs.adjacency.indptr).max()) + 1,
            feature_norm=math.sqrt(graphs.features.power(2).sum(axis=1).max()),
            margin=self.margin,
        )
        problems = []
        for seed in range(self.seed, self.seed + self.seeds):
            order = np.random.default_rng(seed).permutation(len(graphs))
            train, test = np.split(order, [self.train_size])
            problems.append(Problem(train, targets[train], test, seed))

        rows = []
        for blocks, width in product(self.blocks, self.widths):
            learner = self._method(blocks, width).prepare(graphs.without_labels(), task, log)
            with log.stage("fit"):
                fits = learner.fit([Candidate(0, {"epoch": 1})] * self.seeds, problems)
                found = [
                    _measure(fitted, problem, targets, sample)
                    for fitted, problem in zip(fits, problems, strict=True)
                ]
            means = {key: float(np.mean([one[key] for one in found])) for key in found[0]}
            errors = {key: value for key, value in means.items() if key not in TERMS}
            errors["gap_std"] = float(np.std([one["gap"] for one in found]))
            rows.append({"blocks": blocks, "width": width} | errors | {t: means[t] for t in TERMS})
        notes = [
            "vc, rademacher and pac_bayes are orders without constants, and so are not bounds: "
            "compare how they grow, and not their size",
            "gap is the test error less the training error; margin_error also counts the training "
            f"graphs that are right by no more than {self.margin:g}; all are means over the seeds",
        ]
        return Findings(rows, _rank_correlations(rows), notes)

    def _method(self, blocks: int, width: int) -> GNNMethod:
        recipe = Recipe(
            width=width,
            batch_norm=False,
            dropout=0,
            learning_rate=self.learning_rate,
            epochs=1,
            steps_per_epoch=self.steps,
        )
        return _GCNMethod(Search(replace(GCN, blocks=blocks), {}), recipe, self.trainer)


def _measure(
    fitted: Fitted, problem: Problem, targets: np.ndarray, sample: Sample
) -> dict[str, float]:
    train, test = (margins(fitted.predict(x), targets[x]) for x in (problem.train, problem.test))
    if not np.isfinite(train).all():
        raise InputError("a network diverged: lower study.learning_rate")
    model = fitted.export()
    assert isinstance(model, NetworkModel)
    train_error, test_error = float(np.mean(train <= 0)), float(np.mean(test <= 0))
    return {
        "margin_error": float(np.mean(train <= sample.margin)),
        "train_error": train_error,
        "test_error": test_error,
        "gap": test_error - train_error,
    } | terms(list(model.weights.values()), sample)


def margins(scores: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """The right class's score, less the best of the others."""
    is_right = np.arange(scores.shape[1]) == targets[:, None]
    return scores[is_right] - np.where(is_right, -np.inf, scores).max(axis=1)


def _rank_correlations(rows: list[dict[str, float]]) -> dict[str, float]:
    """Of each term with the gap, where both vary."""
    columns = {key: [row[key] for row in rows] for key in ("gap", *TERMS)}
    return {
        f"{term}_rank_correlation": float(spearmanr(columns[term], columns["gap"]).statistic)
        for term in TERMS
        if np.ptp(columns[term]) and np.ptp(columns["gap"])
    }
