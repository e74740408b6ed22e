"""`gntk-bench predict`: a saved model on new graphs."""

import argparse
import re
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from gntk_bench.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

    from gntk_bench.graphs import GraphSet
    from gntk_bench.methods.storage import SavedModel


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser("gntk-bench predict", description="Predict for new graphs.")
    parser.add_argument(
        "model", help="the model folder of a save_model=true job, or runs:/ID/model"
    )
    parser.add_argument("graphs", help="a file, folder or zip in any format that can be read")
    parser.add_argument(
        "-o", "--output", type=Path, help="a new CSV file; default: standard output"
    )
    parser.add_argument("--smiles", metavar="COLUMN", help="the column that holds SMILES")
    parser.add_argument("--decimal", default="auto", help=". or , where 1,234 could be either")
    parser.add_argument("--skip-invalid", action="store_true", help="give bad rows no prediction")
    parser.add_argument("--uri", help="the MLflow store of a runs:/ model")
    options = parser.parse_args(arguments)
    if options.output and options.output.exists():
        raise InputError(f"{options.output} exists: remove it, or choose another --output")

    saved = _open_model(options.model, options.uri)
    reading = {name: getattr(options, name) for name in ("smiles", "decimal", "skip_invalid")}
    try:
        graphs = read_for(saved, options.graphs, **reading)
    except InputError as error:
        message = str(error).replace("dataset.skip_invalid=true", "--skip-invalid")
        raise InputError(re.sub(r"dataset\.(smiles|decimal)\b", r"--\1", message)) from None
    for note in (*graphs.notes, *saved.model.notes(graphs)):
        print(note, file=sys.stderr)
    table = prediction_table(saved, graphs).map(_as_text).rename(columns=_as_text)
    try:
        table.to_csv(options.output or sys.stdout, index=False)
    except OSError as error:
        raise InputError(f"cannot write {options.output}: {error}") from None


def read_for(saved: "SavedModel", source: Any, **options: Any) -> "GraphSet":
    """Read graphs as the model's training graphs were read, without labels."""
    from gntk_bench.data.load import load_graphs
    from gntk_bench.graphs import GraphSet

    if isinstance(source, GraphSet):
        return source
    return load_graphs(source, **{**saved.reading, **options, "labels": False})


def prediction_table(saved: "SavedModel", graphs: "GraphSet") -> "pd.DataFrame":
    """One row for each row of the input, counted from 1, with the input's own columns."""
    import pandas as pd

    scores, skipped = saved.model.scores(graphs), graphs.origin.skipped
    found: dict[str, Any] = {"prediction": saved.task.predictions(scores)}
    found |= {f"score_{name}": scores[:, k] for k, name in enumerate(saved.task.classes or ())}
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


def _as_text(cell: Any) -> str:
    from gntk_bench.conversion.values import never_a_formula

    if not isinstance(cell, str):
        return "" if cell != cell else str(cell)
    return never_a_formula(cell)


def _open_model(name: str, uri: str | None) -> "SavedModel":
    from gntk_bench.app.tracking import download_artifact
    from gntk_bench.methods.storage import load_model

    with TemporaryDirectory() as scratch:
        folder = download_artifact(name, uri, scratch) if name.startswith("runs:/") else Path(name)
        for inside in ("model/data/gntk", "data/gntk", "."):  # a job's folder, or the model's
            if (folder / inside / "model.json").is_file():
                return load_model(folder / inside)
    raise InputError(f"{name} holds no saved model: run a job with save_model=true")
