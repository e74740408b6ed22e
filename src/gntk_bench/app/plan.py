"""What a sweep will run, and roughly how long that takes, said before it starts."""

import json
import shlex
from pathlib import Path

from gntk_bench.app.build import build_source
from gntk_bench.app.sweep import public
from gntk_bench.app.tracking.run import TrackedRun
from gntk_bench.comparison.estimate import estimate_seconds
from gntk_bench.comparison.job import Job, build_job
from gntk_bench.comparison.loading import Loaded, describe_data, load
from gntk_bench.comparison.targets import Settings
from gntk_bench.data.dataset import LoadedSource, Source
from gntk_bench.errors import ImpossibleError
from gntk_bench.graphs import GraphSet
from gntk_bench.progress import rough_time

_STOPPING = "After Ctrl-C, the same command goes on where it stopped."


class Plan:
    """Adding a job checks its settings and its data, so that a mistake stops the sweep at once."""

    def __init__(self) -> None:
        self._sources: dict[str, Source] = {}
        self._jobs: list[tuple[str, Job, Loaded]] = []
        self._impossible: list[tuple[str, str]] = []
        self._estimates: dict[str, float | None] = {}
        self._planned: set[str] = set()
        self._tracked: TrackedRun | None = None

    def examples(self, settings: Settings) -> GraphSet:
        return self._source(settings).at_level(settings["task"]["level"]).load().graphs

    def add(self, name: str, settings: Settings) -> None:
        try:
            job = build_job(settings, self._source(settings))
            self._jobs.append((name, job, load(job)))
        except ImpossibleError as error:
            self._impossible.append((name, f"skipped: {error}"))

    def announce(self, arguments: list[str]) -> None:
        """Each line is printed as soon as it is known."""
        count = len(self._jobs)
        for summary in dict.fromkeys(describe_data(d.graphs, d.labels) for *_, d in self._jobs):
            print(f"{summary}.")
        print(f"This will run {count} job{'s' * (count != 1)}, as the sweep")
        print(f"  gntk-bench {shlex.join(public(arguments))}")
        print("Timing a small trial of each (the first time, code is compiled too):", flush=True)
        width = max(map(len, [name for name, *_ in self._jobs] + [n for n, _ in self._impossible]))
        times = []
        for name, job, data in self._jobs:
            seconds, text = self._outlook(job, data)
            times.append(seconds)
            print(f"  {name:{width}}  {text}", flush=True)
        for name, reason in self._impossible:
            print(f"  {name:{width}}  {reason}")
        total = (
            f"{'more than' if None in times else 'about'} {rough_time(sum(filter(None, times)))}"
        )
        print(f"In all {total}, one job at a time. {_STOPPING}\n", flush=True)

    def _outlook(self, job: Job, data: Loaded) -> tuple[float | None, str]:
        """The seconds that the job adds, and those in words."""
        identity = job.identity(data.key)
        if identity in self._planned:
            return 0, "the same work as one above"
        self._planned.add(identity)
        if not job.settings["force"] and self._is_finished(job, identity):
            return 0, "already finished"
        try:
            seconds = self._estimate(job, data)
        except ImpossibleError as error:
            return 0, f"skipped: {error}"
        if seconds is None:
            return None, "unknown, since its trial failed"
        return seconds, f"about {rough_time(seconds)}"

    def _is_finished(self, job: Job, identity: str) -> bool:
        self._tracked = self._tracked or TrackedRun(job.settings["tracking"], Path.cwd())
        return bool(self._tracked.ask(lambda store: store.results(identity)))

    def _estimate(self, job: Job, data: Loaded) -> float | None:
        key = json.dumps({**job.settings, "seed": None}, default=str)
        if key not in self._estimates:
            self._estimates[key] = estimate_seconds(job, data)
        return self._estimates[key]

    def _source(self, settings: Settings) -> Source:
        key = json.dumps(settings["dataset"], default=str)
        if key not in self._sources:
            self._sources[key] = LoadedSource(build_source(settings["dataset"]))
        return self._sources[key]
