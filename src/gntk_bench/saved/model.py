"""What every trained model does: it predicts for graphs that it has never seen."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from gntk_bench.graphs import GraphSet
from gntk_bench.notes import Note

_GRAPHS_AT_ONCE = 2048
_MOST_PARTS = 16


@dataclass(frozen=True)
class Shares:
    """A graph's `evidence` is the sum of its rows of `[nodes, outputs]`, and the `intercepts`."""

    nodes: np.ndarray
    intercepts: np.ndarray
    notes: tuple[Note, ...] = ()


class Model(ABC):
    @abstractmethod
    def scores(self, graphs: GraphSet) -> np.ndarray:
        """`[graphs, outputs]`."""

    def notes(self, graphs: GraphSet) -> list[Note]:
        """On what these graphs have that the model cannot use."""
        return []

    def evidence(self, scores: np.ndarray) -> np.ndarray:
        """Scores on a scale where a step multiplies a class's odds by about the same anywhere."""
        return scores

    def spread_of(self, graphs: GraphSet) -> np.ndarray | None:
        """`[graphs]`, in proportion to each value's likely error, if the model can tell."""
        return None

    def shares(self, graphs: GraphSet) -> Shares | None:
        """None unless the prediction is a sum over nodes."""
        return None

    def for_target(self, number: int) -> "Model":
        """What gives that target's `evidence`, `spread_of` and `shares`."""
        return self


@dataclass(frozen=True)
class EachTargetModel(Model):
    """A model for each of several targets."""

    models: list[Model]

    def scores(self, graphs: GraphSet) -> np.ndarray:
        return np.hstack([model.scores(graphs) for model in self.models])

    def notes(self, graphs: GraphSet) -> list[Note]:
        return list(dict.fromkeys(note for model in self.models for note in model.notes(graphs)))

    def for_target(self, number: int) -> Model:
        return self.models[number]


def in_parts(graphs: GraphSet, size: int = _GRAPHS_AT_ONCE) -> list[GraphSet]:
    if graphs.level != "graph":  # each part sets up all of the graph
        size = max(size, len(graphs) // _MOST_PARTS)
    return [graphs[start : start + size] for start in range(0, len(graphs), size)]


def unseen(
    graphs: GraphSet, known: list[str], ignored: tuple[str, ...], consequence: str
) -> list[Note]:
    parts = {"node features": graphs.vocabulary, "edge labels": graphs.edge_types}
    given = [name for part, names in parts.items() if part not in ignored for name in names or ()]
    new = [name for name in given if name not in known]
    notes = [Note("unused", f"not seen {consequence}: {', '.join(new)}")] if new else []
    if new and new == given:
        text = "warning: these graphs share no feature with the model's; is it the right one?"
        notes.append(Note("caveat", text))
    return notes
