"""A job that runs a study in place of a protocol."""

import logging
from typing import Any

from gntk_bench.app.build import Job
from gntk_bench.evaluation.checkpoint import Checkpoint
from gntk_bench.evaluation.result import costs
from gntk_bench.evaluation.timing import Clock
from gntk_bench.fingerprints import fingerprint
from gntk_bench.studies.study import Study

log = logging.getLogger(__name__)


class StudyRun:
    """Has the steps of an `Experiment`. It is resumed or skipped whole."""

    def __init__(self, job: Job, study: Study) -> None:
        self._job, self._study, self._clock = job, study, Clock(job.method.device)

    def prepare_shard(self) -> bool:
        return True

    def load(self) -> str:
        with self._clock.stage("load"):
            graphs = self._graphs = self._job.load()[0].graphs
        for note in (f"{len(graphs):,} graphs", *graphs.notes):
            log.info("  %s", note)
        key = fingerprint(graphs, None if graphs.labels is None else graphs.labels.tolist())
        self._data = {"graphs": len(graphs), "notes": graphs.notes, "fingerprint": key}
        return key[:16]

    def run(self, checkpoint: Checkpoint) -> dict[str, Any]:
        findings, method = self._study.run(self._graphs, self._clock), self._job.method
        return {
            "study": type(self._study).__name__.lower(),
            "data": self._data,
            "rows": findings.rows,
            "metrics": findings.metrics,
            "notes": findings.notes + method.notes,
            **costs(method, self._clock),
        }
