"""A model with its task, and the table of its predictions."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from gntk_bench.data.load import load_graphs
from gntk_bench.evaluation.tasks import Task
from gntk_bench.graphs import GraphSet
from gntk_bench.saved.models import KernelModel, NetworkModel


@dataclass(frozen=True)
class SavedModel:
    """A model, its task, the options with which to read graphs for it, and how it was chosen."""

    model: KernelModel | NetworkModel
    task: Task
    reading: Mapping[str, Any]
    choice: Mapping[str, Any]

    def read(self, source: Any, **options: Any) -> GraphSet:
        """Read graphs as the training graphs were read, without labels."""
        if isinstance(source, GraphSet):
            return source
        return load_graphs(source, **{**self.reading, **options, "labels": False})

    def predict(self, source: Any) -> pd.DataFrame:
        """One row for each row of the input, counted from 1, with the input's own columns.

        `source` is anything that `load_graphs` takes, or its result.
        """
        graphs = self.read(source)
        scores, skipped = self.model.scores(graphs), graphs.origin.skipped
        found: dict[str, Any] = {"prediction": self.task.predictions(scores)}
        found |= {f"score_{name}": scores[:, k] for k, name in enumerate(self.task.classes or ())}
        taken = {"row", "error", *found}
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
