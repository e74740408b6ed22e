"""Large inputs, each in a new process: peak memory, growth, two cores, and start-up."""

import argparse
import multiprocessing
import resource
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import torch

from benchmarks.workloads import Workload, load, timed
from gntk_bench import gntk, load_graphs


def whole(workload: Workload, archive: Path | None = None) -> str:
    graphs = load_graphs(archive) if archive else workload.graphs()
    gntk(graphs[:2], arch=workload.arch)
    seconds, _ = timed(partial(gntk, graphs, arch=workload.arch))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
    return f"{workload.name}: {seconds:.1f} s, peak {peak:.2f} GB with reading the data"


def growth() -> str:
    graphs, arch = load("NCI1").graphs, Workload("NCI1", 9).arch
    order = np.random.default_rng(0).permutation(len(graphs))
    gntk(graphs[:2], arch=arch)
    few, many = (timed(partial(gntk, graphs[order[:n]], arch=arch))[0] for n in (400, 4000))
    return f"NCI1, 400 and 4,000 graphs: {few:.2f} s and {many:.1f} s, {many / few:.0f} times"


def cores() -> str:
    workload = Workload("NCI1", 9, stop=1500)
    graphs, seconds = workload.graphs(), {1: [], 2: []}
    gntk(graphs[:2], arch=workload.arch)
    for threads in (1, 2) * 2:
        torch.set_num_threads(threads)
        seconds[threads].append(timed(partial(gntk, graphs, arch=workload.arch))[0])
    one, two = map(np.mean, seconds.values())
    return f"{workload.name}: {one:.1f} s on one thread, {two:.1f} s on two, {one / two:.2f} times"


def start_up() -> str:
    workload = Workload("MUTAG", 2, stop=2)
    seconds, _ = timed(partial(gntk, workload.graphs(), arch=workload.arch))
    return f"a new process's first call, importing Numba and loading its cache: {seconds:.2f} s"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dd", type=Path, help="DD.zip, holding DD/DD.txt in the paper's format")
    archive = parser.parse_args().dd
    steps = [partial(whole, Workload("NCI1", 9)), partial(whole, Workload("COLLAB", 1))]
    steps += [partial(whole, Workload("DD", 2), archive)] if archive else []
    for step in (*steps, growth, cores, start_up):
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            print(process.submit(step).result(), flush=True)


if __name__ == "__main__":
    main()
