"""The files that a job leaves in its output folder."""

import json
from pathlib import Path
from typing import Any

from gntk_bench.errors import InputError

FORMAT = 1
RESULT = "result.json"
FAILURE = "failure.json"


def write_record(path: Path, record: dict[str, Any]) -> None:
    """The file appears whole or not at all."""
    draft = path.with_suffix(".draft")
    draft.write_text(json.dumps({"format": FORMAT, **record}, default=str) + "\n")
    draft.replace(path)


def read_record(path: Path) -> dict[str, Any]:
    record = json.loads(path.read_text())
    if record["format"] > FORMAT:
        raise InputError(f"{path} has format {record['format']}: upgrade gntk-bench to read it")
    return record
