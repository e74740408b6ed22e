"""The files that a job leaves in its output folder."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gntk_bench.errors import InputError
from gntk_bench.files import whole_or_absent

FORMAT = 1
RESULT = "result.json"
FAILURE = "failure.json"
SKIPPED = "skipped.json"
STARTED = "started.json"  # removed at the end, so a job that was killed is known by it


def record_text(record: dict[str, Any]) -> str:
    return json.dumps({"format": FORMAT, **record}, default=str) + "\n"


def write_record(path: Path, record: dict[str, Any]) -> None:
    with whole_or_absent(path) as file:
        file.write(record_text(record).encode())


def read_record(path: Path) -> dict[str, Any]:
    record = json.loads(path.read_text())
    if record["format"] > FORMAT:
        raise InputError(f"{path} has format {record['format']}: upgrade gntk-bench to read it")
    return record


@dataclass(frozen=True)
class Endings:
    """How one invocation's jobs ended, in their order. `others` have a `status` and a `reason`."""

    results: list[dict[str, Any]]
    others: list[dict[str, Any]]
    jobs: int

    @classmethod
    def read(cls, folder: Path, invocation: str, nested: bool) -> "Endings":
        jobs: set[Path] = set()

        def records(name: str) -> list[dict[str, Any]]:
            paths = folder.rglob(name) if nested else folder.glob(name)
            found = {p: read_record(p) for p in sorted(paths, key=lambda p: (len(str(p)), p))}
            ours = {path.parent: r for path, r in found.items() if r["invocation"] == invocation}
            jobs.update(ours)
            return list(ours.values())

        stopped = {"status": "unfinished", "reason": "stopped midway; run the command again"}
        others = [
            *(r | {"status": "shard" if "shard" in r else "skipped"} for r in records(SKIPPED)),
            *(r | {"status": "failed", "reason": r["error"]} for r in records(FAILURE)),
            *(r | stopped for r in records(STARTED)),
        ]
        return cls(records(RESULT), others, len(jobs))

    @property
    def failures(self) -> list[dict[str, Any]]:
        return [record for record in self.others if record["status"] in ("failed", "unfinished")]
