"""`gntk-bench predict`: a saved model on new graphs."""

import argparse
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from gntk_bench.errors import InputError

if TYPE_CHECKING:
    from gntk_bench.saved.prediction import SavedModel

_READING_FLAGS = ("smiles", "decimal", "skip_invalid")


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
    reading = {name: getattr(options, name) for name in _READING_FLAGS}
    try:
        graphs = saved.read(options.graphs, **reading)
    except InputError as error:
        raise InputError(error.note.worded(_as_flag)) from None
    for note in (*graphs.notes, *saved.model.notes(graphs)):
        print(note, file=sys.stderr)
    table = saved.predict(graphs).map(_as_text).rename(columns=_as_text)
    try:
        table.to_csv(options.output or sys.stdout, index=False)
    except OSError as error:
        raise InputError(f"cannot write {options.output}: {error}") from None


def _as_flag(option: str) -> str:
    """A config key, as this command takes it if it does."""
    name = option.removeprefix("dataset.").partition("=")[0]
    return f"--{name.replace('_', '-')}" if name in _READING_FLAGS else option


def _as_text(cell: Any) -> str:
    from gntk_bench.conversion.values import never_a_formula

    if not isinstance(cell, str):
        return "" if cell != cell else str(cell)
    return never_a_formula(cell)


def _open_model(name: str, uri: str | None) -> "SavedModel":
    from gntk_bench.app.tracking.store import download_artifact
    from gntk_bench.saved.storage import load_model

    with TemporaryDirectory() as scratch:
        folder = download_artifact(name, uri, scratch) if name.startswith("runs:/") else Path(name)
        for inside in ("model/data/gntk", "data/gntk", "."):  # a job's folder, or the model's
            if (folder / inside / "model.json").is_file():
                return load_model(folder / inside)
    raise InputError(f"{name} holds no saved model: run a job with save_model=true")
