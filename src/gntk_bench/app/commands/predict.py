"""`gntk-bench predict`: a saved model on new graphs."""

import argparse
import io
import sys
import warnings
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from gntk_bench.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

    from gntk_bench.saved.prediction import SavedModel

_READING_FLAGS = (
    "smiles",
    "decimal",
    "skip_invalid",
    "sheet",
    "quotes",
    "nodes",
    "pairs",
    "series",
)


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
    parser.add_argument("--sheet", help="the sheet of a workbook")
    parser.add_argument(
        "--quotes",
        type=lambda word: {"true": True, "false": False}.get(word.lower(), word),
        default="auto",
        help="false if quotation marks are ordinary characters",
    )
    parser.add_argument("--skip-invalid", action="store_true", help="give bad rows no prediction")
    parser.add_argument("--nodes", metavar="FILE", help="the nodes, to go with a table of edges")
    parser.add_argument("--pairs", metavar="FILE", help="the pairs of nodes to predict links for")
    parser.add_argument("--series", metavar="FILE", help="the values to forecast from")
    parser.add_argument("--uri", help="the MLflow store of a runs:/ model")
    parser.add_argument(
        "--explain", action="store_true", help="add each node's share, and draw it on molecules"
    )
    parser.add_argument(
        "--drawings", type=Path, help="a new folder for them; default: named after the output"
    )
    options = parser.parse_args(arguments)
    if options.drawings and not options.explain:
        raise InputError("--drawings needs --explain")
    if options.output and options.output.exists():
        raise InputError(f"{options.output} exists: remove it, or choose another --output")

    saved = _open_model(options.model, options.uri)
    reading = {name: getattr(options, name) for name in _READING_FLAGS}
    try:
        with warnings.catch_warnings(action="ignore"):  # the notes are printed below
            graphs = saved.read(options.graphs, **reading)
    except InputError as error:
        raise InputError(error.note.worded(_as_flag)) from None
    drawings = _drawings_folder(options, are_molecules=graphs.smiles is not None)
    found = saved.predict_with_notes(graphs, options.explain)
    for note in (*graphs.notes, *found.notes):
        print(note, file=sys.stderr)
    table = found.table.map(_as_text).rename(columns=_as_text)
    try:
        _write_csv(table, options.output)
        if drawings:
            from gntk_bench.saved.drawing import draw_shares

            draw_shares(graphs, found.table, saved.task.targets, drawings)
            print(f"the drawings are in {drawings}", file=sys.stderr)
    except OSError as error:
        raise InputError(f"cannot write {error.filename or options.output}: {error}") from None


def _write_csv(table: "pd.DataFrame", file: Path | None) -> None:
    if file:
        table.to_csv(file, index=False)
        return
    if isinstance(sys.stdout, io.TextIOWrapper):  # on Windows, a pipe has the locale's code page
        sys.stdout.reconfigure(encoding="utf-8")
    table.to_csv(sys.stdout, index=False, lineterminator="\n")  # the stream adds Windows' \r


def _drawings_folder(options: argparse.Namespace, are_molecules: bool) -> Path | None:
    if options.drawings and not are_molecules:
        raise InputError("--drawings needs molecules, from SMILES or SDF")
    if not (options.explain and are_molecules):
        return None
    beside = options.output.with_name(f"{options.output.stem}_drawings") if options.output else None
    folder = options.drawings or beside or Path(f"{Path(options.graphs).stem}_drawings")
    if folder.exists():
        raise InputError(f"{folder} exists: remove it, or choose another with --drawings")
    return folder


def _as_flag(option: str) -> str:
    """A config key, as this command takes it if it does."""
    name = option.removeprefix("dataset.").partition("=")[0]
    return f"--{name.replace('_', '-')}" if name in _READING_FLAGS else option


def _as_text(cell: Any) -> str:
    from gntk_bench.conversion.values import never_a_formula

    if isinstance(cell, list):  # brackets keep a spreadsheet from taking it for a formula
        return str(cell)
    if not isinstance(cell, str):
        return "" if cell != cell else str(cell)
    return never_a_formula(cell)


def _open_model(name: str, uri: str | None) -> "SavedModel":
    from gntk_bench.app.tracking.client import download_artifact
    from gntk_bench.saved.storage import load_model

    with TemporaryDirectory() as scratch:
        folder = download_artifact(name, uri, scratch) if name.startswith("runs:/") else Path(name)
        for inside in ("model/data/gntk", "data/gntk", "."):  # a job's folder, or the model's
            if (folder / inside / "model.json").is_file():
                return load_model(folder / inside)
    raise InputError(f"{name} holds no saved model: run a job with save_model=true")
