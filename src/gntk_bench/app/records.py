"""The files that a job leaves in its output folder."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gntk_bench.errors import InputError
from gntk_bench.files import whole_or_absent
from gntk_bench.results import FORMAT, Finished, NoResult, result_from

RESULT = "result.json"
FAILURE = "failure.json"
SKIPPED = "skipped.json"
STARTED = "started.json"  # removed at the end, so a job that was killed is known by it


def record_text(record: dict[str, Any]) -> str:
    return json.dumps(record) + "\n"


def write_record(path: Path, record: dict[str, Any]) -> None:
    with whole_or_absent(path) as file:
        file.write(record_text(record).encode())


def read_record(path: Path) -> dict[str, Any]:
    record = json.loads(path.read_text())
    if record["format"] > FORMAT:
        raise InputError(f"{path} has format {record['format']}: upgrade gntk-bench to read it")
    return record


def read_result(path: Path) -> Finished:
    return result_from(read_record(path))


@dataclass(frozen=True)
class Endings:
    """How one command's jobs ended, in their order."""

    results: list[Finished]
    others: list[NoResult]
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

        def ending(record: dict[str, Any], status: str, reason: str) -> NoResult:
            return NoResult.from_dict(record, status=status, reason=reason)

        stopped = "stopped midway; run the command again"
        others = [
            *(
                ending(r, "shard" if "shard" in r else "skipped", r["reason"])
                for r in records(SKIPPED)
            ),
            *(ending(r, "failed", r["error"]) for r in records(FAILURE)),
            *(ending(r, "unfinished", stopped) for r in records(STARTED)),
        ]
        return cls(list(map(result_from, records(RESULT))), others, len(jobs))

    @property
    def failures(self) -> list[NoResult]:
        return [job for job in self.others if job.status in ("failed", "unfinished")]
