"""A model with its task, and the table of its predictions."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from gntk_bench.data.load import load_graphs
from gntk_bench.errors import InputError
from gntk_bench.evaluation.tasks import Task
from gntk_bench.graphs import GraphSet
from gntk_bench.notes import Note
from gntk_bench.saved.calibration import COVERAGE, STDS_COVERING, Deviations, Probabilities
from gntk_bench.saved.membership import Membership
from gntk_bench.saved.model import Model

_PERCENT = round(100 * COVERAGE)


@dataclass(frozen=True)
class Prediction:
    """The table that `SavedModel.predict` gives, and what its reader should know."""

    table: pd.DataFrame
    notes: list[Note]


@dataclass(frozen=True)
class SavedModel:
    """A model, its task, the options with which to read graphs for it, and how it was chosen.

    Attributes:
        probabilities: for classes, if there were graphs enough to calibrate on.
        deviations: likewise for values.
        training: the graphs that it was trained on.
    """

    model: Model
    task: Task
    reading: Mapping[str, Any]
    choice: Mapping[str, Any]
    probabilities: Probabilities | None = None
    deviations: Deviations | None = None
    training: Membership | None = None

    def read(self, source: Any, **options: Any) -> GraphSet:
        """Read graphs as the training graphs were read, without labels."""
        if isinstance(source, GraphSet):
            return source
        return load_graphs(source, **{**self.reading, **options, "labels": False})

    def predict(self, source: Any, explain: bool = False) -> pd.DataFrame:
        """One row for each row of the input, counted from 1, with the input's own columns.

        Args:
            source: anything that `load_graphs` takes, or its result.
            explain: add `node_shares`, in the nodes' order. With `intercept` they add up to the
                prediction, or for classes to the predicted one's `decision`.
        """
        return self.predict_with_notes(self.read(source), explain).table

    def predict_with_notes(self, graphs: GraphSet, explain: bool = False) -> Prediction:
        scores, notes = self.model.scores(graphs), self.model.notes(graphs)
        found: dict[str, Any] = {"prediction": self.task.predictions(scores)}
        found |= self._by_class("score", scores) | self._uncertainty(graphs, scores)
        if self.probabilities is None and self.deviations is None:
            cause = "too few graphs" if self.training else "an earlier release"
            notes.append(Note("caveat", f"no probabilities or intervals: the model is of {cause}"))
        if self.training is None:
            notes.append(Note("caveat", "this model cannot tell which graphs it was trained on"))
        elif (seen := found.setdefault("in_training", self.training.contains(graphs))).any():
            text = (
                f"the model was trained on {seen.sum():,} of these {len(graphs):,} graphs (see "
                "in_training), so its predictions for them say nothing of how good it is"
            )
            notes.append(Note("caveat", text))
        if explain:
            columns, more = self._explanation(graphs, scores)
            found, notes = found | columns, [*notes, *more]
        return Prediction(_beside_the_input(graphs, found), notes)

    def _by_class(self, prefix: str, values: np.ndarray) -> dict[str, np.ndarray]:
        return {f"{prefix}_{name}": values[:, k] for k, name in enumerate(self.task.classes or ())}

    def _uncertainty(self, graphs: GraphSet, scores: np.ndarray) -> dict[str, np.ndarray]:
        if self.probabilities:
            return self._by_class("probability", self.probabilities.of(self.model.evidence(scores)))
        if self.deviations is None:
            return {}
        spread = self.model.spread_of(graphs)
        std = self.deviations.of(np.ones(len(graphs)) if spread is None else spread)
        values, reach = scores[:, 0], STDS_COVERING * std
        return {
            "std": std,
            f"lower_{_PERCENT}": values - reach,
            f"upper_{_PERCENT}": values + reach,
        }

    def _explanation(
        self, graphs: GraphSet, scores: np.ndarray
    ) -> tuple[dict[str, Any], tuple[Note, ...]]:
        shares, predicted = self.model.shares(graphs), scores.argmax(axis=1)
        if shares is None:
            raise InputError(
                "this model's prediction is no sum over nodes: "
                "explain one of gntk, nngp, wl, wl_oa or blend"
            )
        own = shares.nodes[np.arange(len(shares.nodes)), np.repeat(predicted, graphs.sizes)]
        decisions = self.model.evidence(scores)[np.arange(len(graphs)), predicted]
        columns = {} if self.task.classes is None else {"decision": decisions}
        by_graph = [part.tolist() for part in np.split(own, graphs.offsets[1:-1])]
        explained = {"intercept": shares.intercepts[predicted], "node_shares": by_graph}
        return columns | explained, shares.notes


def _beside_the_input(graphs: GraphSet, found: dict[str, Any]) -> pd.DataFrame:
    skipped, taken = graphs.origin.skipped, {"row", "error", *found}
    rows = pd.RangeIndex(len(graphs.kept_rows))
    read = rows[graphs.kept_rows]
    given = pd.DataFrame(dict(graphs.columns), index=read, dtype=object).reindex(rows)
    for row, cells in graphs.origin.skipped_cells.items():
        given.loc[row, list(cells)] = list(cells.values())
    given = given.rename(columns={name: f"input_{name}" for name in taken})
    table = given.join(pd.DataFrame(found, index=read, dtype=object))
    table.insert(0, "row", rows + 1)
    table["error"] = [skipped.get(row, "") for row in rows]
    return table.infer_objects() if not skipped else table
