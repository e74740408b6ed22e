"""Models that are linear in a kernel, and their weighted average."""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np

from gntk_bench.conversion.atoms import with_atom_features
from gntk_bench.conversion.sets import align
from gntk_bench.graphs import GraphSet
from gntk_bench.kernels.landmarks import Landmarks, squared_lengths
from gntk_bench.kernels.solution import Solution
from gntk_bench.kernels.wrappers import Scaled
from gntk_bench.notes import Note
from gntk_bench.readout import pool_graphs
from gntk_bench.saved.model import Model, Shares, in_parts, unseen
from gntk_bench.saved.spread import Spread

_EXPLAINED_AT_ONCE = 128


@dataclass(frozen=True, kw_only=True)
class LinearModel(Model):
    """`solution` has a coefficient for each column of `inputs`."""

    kernel: Scaled
    solution: Solution
    outputs: int
    spread: Spread | None = None

    @abstractmethod
    def inputs(self, graphs: GraphSet) -> np.ndarray: ...

    @abstractmethod
    def inputs_by_node(self, graphs: GraphSet) -> np.ndarray | None: ...

    def scores(self, graphs: GraphSet) -> np.ndarray:
        parts = map(self.inputs, in_parts(graphs))
        return np.concatenate([self.solution.scores(inputs, self.outputs) for inputs in parts])

    def evidence(self, scores: np.ndarray) -> np.ndarray:
        return self.solution.margins(scores)

    def spread_of(self, graphs: GraphSet) -> np.ndarray | None:
        return self.spread.at(self.kernel, graphs) if self.spread else None

    def shares(self, graphs: GraphSet) -> Shares | None:
        found, to_outputs = [], self.solution.to_margins(self.outputs)
        for inputs in map(self.inputs_by_node, in_parts(graphs, _EXPLAINED_AT_ONCE)):
            if inputs is None:
                return None
            found.append(inputs @ self.solution.coefficients @ to_outputs)
        return Shares(np.concatenate(found), self.solution.intercepts @ to_outputs)

    def _unmatched(self, graphs: GraphSet, known: GraphSet, kind: str) -> list[Note]:
        names = [*(known.vocabulary or ()), *(known.edge_types or ())]
        consequence = f"in the {kind} graphs, and so matching nothing"
        return unseen(graphs, names, self.kernel.ignores, consequence)


@dataclass(frozen=True, kw_only=True)
class KernelModel(LinearModel):
    """On the kernel between new graphs and its `support`, whose scales the solution includes.

    A label or degree that was not seen in training gets a column of its own.
    """

    support: GraphSet

    def inputs(self, graphs: GraphSet) -> np.ndarray:
        return self.kernel.scaled_rows(*align(graphs, self.support))

    def inputs_by_node(self, graphs: GraphSet) -> np.ndarray | None:
        return self.kernel.scaled_rows_by_node(*align(graphs, self.support))

    def notes(self, graphs: GraphSet) -> list[Note]:
        return self._unmatched(graphs, self.support, "support")


@dataclass(frozen=True, kw_only=True)
class LandmarkModel(LinearModel):
    """On landmark features, so its size does not grow with the training set."""

    def inputs(self, graphs: GraphSet) -> np.ndarray:
        features = self._landmarks.embed(graphs)
        return self.kernel.scales(squared_lengths(features))[:, None] * features

    def inputs_by_node(self, graphs: GraphSet) -> np.ndarray | None:
        features = self._landmarks.embed_nodes(graphs)
        if features is None:
            return None
        scales = self.kernel.scales(squared_lengths(pool_graphs(graphs) @ features))
        return np.repeat(scales, graphs.sizes)[:, None] * features

    def notes(self, graphs: GraphSet) -> list[Note]:
        assert self._landmarks.graphs is not None
        return self._unmatched(graphs, self._landmarks.graphs, "landmark")

    @property
    def _landmarks(self) -> Landmarks:
        assert isinstance(self.kernel.kernel, Landmarks)
        return self.kernel.kernel


@dataclass(frozen=True)
class BlendModel(Model):
    """Those of `members` that are `on_atoms` read a molecule's richer features."""

    members: list[LinearModel]
    weights: list[float]
    on_atoms: list[bool]

    def scores(self, graphs: GraphSet) -> np.ndarray:
        return self._average([member.scores(own) for member, own in self._readings(graphs)])

    def notes(self, graphs: GraphSet) -> list[Note]:
        return list(dict.fromkeys(n for m, own in self._readings(graphs) for n in m.notes(own)))

    def spread_of(self, graphs: GraphSet) -> np.ndarray | None:
        if not all(member.spread for member in self.members):
            return None
        return self._average([member.spread_of(own) for member, own in self._readings(graphs)])

    def shares(self, graphs: GraphSet) -> Shares:
        found, whole = [], 0.0
        for (member, own), weight in zip(self._readings(graphs), self.weights, strict=True):
            if (shares := member.shares(own)) is None:
                intercepts, sizes = member.solution.intercepts, graphs.sizes
                each = (member.scores(own) - intercepts) / sizes[:, None]
                shares, whole = Shares(np.repeat(each, sizes, axis=0), intercepts), whole + weight
            found.append(shares)
        text = (
            f"members with {whole:.0%} of the weight are no sums over nodes, "
            "so their part is shared equally among each graph's nodes"
        )
        return Shares(
            self._average([shares.nodes for shares in found]),
            self._average([shares.intercepts for shares in found]),
            (Note("caveat", text),) if whole else (),
        )

    def _readings(self, graphs: GraphSet) -> list[tuple[LinearModel, GraphSet]]:
        richer = with_atom_features(graphs) if any(self.on_atoms) else graphs
        return [
            (m, richer if x else graphs) for m, x in zip(self.members, self.on_atoms, strict=True)
        ]

    def _average(self, terms: list) -> np.ndarray:
        return np.tensordot(self.weights, terms, axes=1)
