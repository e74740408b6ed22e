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
from gntk_bench.notes import OPTION, Note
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
        calibrations: for each target; None where there were too few graphs to calibrate on.
        training: the graphs that it was trained on.
    """

    model: Model
    task: Task
    reading: Mapping[str, Any]
    choice: Mapping[str, Any]
    calibrations: tuple[Probabilities | Deviations | None, ...] = ()
    training: Membership | None = None

    def read(self, source: Any, **options: Any) -> GraphSet:
        """Read graphs as the training graphs were read, without labels."""
        if isinstance(source, GraphSet):
            return source
        return load_graphs(source, **{**self.reading, **options, "labels": False})

    def predict(self, source: Any, explain: bool = False, **reading: Any) -> pd.DataFrame:
        """One row for each row of the input, counted from 1, with the input's own columns.

        Args:
            source: anything that `load_graphs` takes, or its result.
            explain: add `node_shares`, in the nodes' order. With `intercept` they add up to the
                prediction, or for classes to the predicted one's `decision`.
            reading: options of `load_graphs` that name other files, such as `nodes` and `pairs`.

        With several targets, each has these columns under its own name, as in `logP_prediction`.
        """
        return self.predict_with_notes(self.read(source, **reading), explain).table

    def predict_with_notes(self, graphs: GraphSet, explain: bool = False) -> Prediction:
        level = self.reading.get("level", "graph")
        if graphs.origin.options.get("level", "graph") != level:
            raise InputError(f"this model predicts at the {level} level: read the input so too")
        if not len(graphs):
            raise InputError(
                f"name the pairs of nodes to predict for with {OPTION}", "dataset.pairs"
            )
        if explain and level != "graph":
            raise InputError("only a prediction for a whole graph is shared out among its nodes")
        scores, notes = self.model.scores(graphs), self.model.notes(graphs)
        found: dict[str, Any] = {}
        for number, name in enumerate(self.task.targets or [None]):
            target = _Target(self.model.for_target(number), self.task.single, graphs)
            own = self.task.scores_for(scores, number)
            columns = target.predictions(
                own, self.calibrations[number] if self.calibrations else None
            )
            if explain:
                more, remarks = target.explanation(own)
                columns, notes = columns | more, [*notes, *remarks]
            found |= {(f"{name}_{key}" if name else key): cells for key, cells in columns.items()}
        if self.training is None:
            text = (
                "an earlier release saved this model, "
                "so it gives no probabilities, intervals or in_training"
            )
            notes.append(Note("caveat", text))
            return Prediction(_beside_the_input(graphs, found), notes)
        if not all(self.calibrations):
            notes.append(
                Note("caveat", "too few graphs to calibrate probabilities or intervals on")
            )
        found["in_training"] = seen = self.training.contains(graphs)
        if seen.any():
            text = (
                f"the model was trained on {seen.sum():,} of these {len(graphs):,} {graphs.noun} "
                "(see in_training), so its predictions for them say nothing of how good it is"
            )
            notes.append(Note("caveat", text))
        return Prediction(_beside_the_input(graphs, found), notes)


@dataclass(frozen=True)
class _Target:
    """The columns of one target."""

    model: Model
    task: Task
    graphs: GraphSet

    def predictions(
        self, scores: np.ndarray, calibration: Probabilities | Deviations | None
    ) -> dict[str, Any]:
        columns = {"prediction": self.task.predictions(scores), **self._by_class("score", scores)}
        if isinstance(calibration, Probabilities):
            columns |= self._by_class("probability", calibration.of(self.model.evidence(scores)))
        elif calibration:
            spread = self.model.spread_of(self.graphs)
            std = calibration.of(np.ones(len(scores)) if spread is None else spread)
            columns["std"] = std
            columns[f"lower_{_PERCENT}"] = scores[:, 0] - STDS_COVERING * std
            columns[f"upper_{_PERCENT}"] = scores[:, 0] + STDS_COVERING * std
        return columns

    def explanation(self, scores: np.ndarray) -> tuple[dict[str, Any], tuple[Note, ...]]:
        graphs, predicted = self.graphs, scores.argmax(axis=1)
        if (shares := self.model.shares(graphs)) is None:
            raise InputError(
                "this model's prediction is no sum over nodes: "
                "explain one of gntk, nngp, wl, wl_oa or blend"
            )
        own = shares.nodes[np.arange(len(shares.nodes)), np.repeat(predicted, graphs.sizes)]
        decisions = self.model.evidence(scores)[np.arange(len(graphs)), predicted]
        columns: dict[str, Any] = {} if self.task.classes is None else {"decision": decisions}
        columns["intercept"] = shares.intercepts[predicted]
        columns["node_shares"] = [part.tolist() for part in np.split(own, graphs.offsets[1:-1])]
        return columns, shares.notes

    def _by_class(self, prefix: str, values: np.ndarray) -> dict[str, np.ndarray]:
        return {f"{prefix}_{name}": values[:, k] for k, name in enumerate(self.task.classes or ())}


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
