"""This checkout beside a release, in one run: the kernel, a training step, selection, a whole job.

Each measurement is a process of its own, and uses only what both have in public.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

from tabulate import tabulate

ROOT = Path(__file__).resolve().parents[1]
STEPS = 300  # for each of the ten folds' networks

_BEST = """
import json, time
from benchmarks.workloads import TARGETS, WHOLE_SETS
from gntk_bench import gntk
def best(clock, arch, *sides):
    times = []
    for _ in range(6):
        start = clock()
        gntk(*sides, arch=arch)
        times.append(clock() - start)
    return min(times[1:])
"""
_KERNEL = """
print(json.dumps({w.name: best(time.process_time, w.arch, w.graphs()) for w in TARGETS}))
"""
_SET_UP = """
graphs, arch = WHOLE_SETS[0].graphs(), WHOLE_SETS[0].arch
print(best(time.perf_counter, arch, graphs, graphs[:1]))
"""


def python(source: Path, *arguments: str, threads: int | None = 1) -> str:
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(source / "src"), str(ROOT)])}
    environment |= {"OMP_NUM_THREADS": str(threads)} if threads else {}
    command = [sys.executable, *arguments]
    return subprocess.run(command, env=environment, check=True, capture_output=True).stdout.decode()


def job(source: Path, overrides: str, threads: int | None) -> dict:
    with TemporaryDirectory() as folder:
        places = [f"hydra.run.dir={folder}/job", f"tracking.uri=sqlite:///{folder}/mlflow.db"]
        script = f"import os; os.chdir({folder!r}); from gntk_bench.app.cli import main; main()"
        python(source, "-c", script, *overrides.split(), *places, threads=threads)
        return json.loads(Path(folder, "job/result.json").read_text())


def kernel(source: Path) -> dict[str, float]:
    """CPU seconds on one thread: the best of five."""
    return json.loads(python(source, "-c", _BEST + _KERNEL))


def set_up(source: Path) -> dict[str, float]:
    """Seconds for all of NCI1 against one graph, which is mostly set-up: the best of five."""
    return {
        f"NCI1 against one graph, threads={n}": float(
            python(source, "-c", _BEST + _SET_UP, threads=n)
        )
        for n in (1, 2)
    }


def steps(source: Path) -> dict[str, float]:
    """Milliseconds for one network's step on one thread, with batching and Lightning."""
    short = "recipe=short" if (source / "conf/recipe/short.yaml").exists() else ""
    found = {}
    for method, data in (
        ("gnn", "mutag"),
        ("gnn", "imdb_binary"),
        ("gnn", "nci1"),
        ("twin", "mutag"),
    ):
        count = STEPS if method == "gnn" else STEPS // 2
        budget = f"protocol=paper {short} recipe.epochs=1 recipe.steps_per_epoch={count}"
        result = job(source, f"method={method} dataset={data} {budget}", threads=1)
        found[f"{method} on {data}"] = 1000 * result["seconds"]["select"] / (10 * count)
    return found


def default_job(dataset: str) -> Callable[[Path], dict[str, float]]:
    def measure(source: Path) -> dict[str, float]:
        result = job(source, f"method=gnn dataset={dataset}", threads=None)
        kept = {key: result.get(key) for key in ("metrics", "converged", "steps", "seconds")}
        print(source, kept, file=sys.stderr)
        return {f"default gnn job on {dataset}": result["seconds"]["total"]}

    return measure


def selection(*cases: str) -> Callable[[Path], dict[str, float]]:
    def measure(source: Path) -> dict[str, float]:
        """Seconds to select under `nested`, on one thread."""
        found = {}
        for case in cases:
            result = job(source, f"cache.enabled=false {case}", threads=1)
            found[case] = result["seconds"]["select"]
            kept = found[case], result["metrics"], result["fits_at_iteration_limit"]
            print(source, case, *kept, file=sys.stderr)
        return found

    return measure


_FREESOLV = "dataset=file dataset.path=${oc.env:FREESOLV} dataset.target=expt"
MEASURES = {
    "kernel": kernel,
    "set-up": set_up,
    "steps": steps,
    **{name: default_job(name) for name in ("mutag", "nci1")},
    "quick": selection(*(f"dataset={name} search=quick" for name in ("ptc", "imdb_binary"))),
    "paper": selection(*(f"dataset={name} search=paper" for name in ("ptc", "imdb_binary"))),
    "ridge": selection("dataset=imdb_binary search=quick classifier=ridge"),
    "freesolv": selection(f"{_FREESOLV} search=quick"),  # FREESOLV names its CSV file
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=MEASURES)
    parser.add_argument("--commit", default="0fcb99d", help="the release; default: %(default)s")
    parser.add_argument("--rounds", type=int, default=1, help="alternate this often; the median")
    parser.add_argument("--folder", type=Path, help="keep the release here, and its compiled code")
    options = parser.parse_args()
    with TemporaryDirectory() as scratch:
        release = (options.folder or Path(scratch)).resolve()
        if not (release / "src").exists():
            release.mkdir(parents=True, exist_ok=True)
            packed = subprocess.check_output(["git", "archive", options.commit], cwd=ROOT)
            subprocess.run(["tar", "-x", "-C", release], input=packed, check=True)
        measure = MEASURES[options.measure]
        rounds = [(measure(release), measure(ROOT)) for _ in range(options.rounds)]
    rows = []
    for name in rounds[0][0]:
        theirs, ours = (statistics.median(pair[side][name] for pair in rounds) for side in (0, 1))
        rows.append([name, theirs, ours, theirs / ours])
    print(tabulate(rows, ["", options.commit, "now", "times as fast"], "github", floatfmt=".3g"))


if __name__ == "__main__":
    main()
