"""Every CPU back end against the baselines, in one run. Set-up is included, compilation is not."""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import torch
from tabulate import tabulate
from threadpoolctl import threadpool_limits

from benchmarks.baselines import PerPair, padded
from benchmarks.chart import draw
from benchmarks.workloads import OTHER_SLICES, TARGETS, Workload, largest_error, timed
from gntk_bench import gntk
from gntk_bench.devices import device_name
from gntk_bench.graphs import GraphSet

SAMPLED_PAIRS = 200
PEER_GRAPHS = 24


def measure(workload: Workload, peer: str | None) -> dict[str, float]:
    """Seconds for each method, and errors. The quick methods take the median of several runs."""
    graphs, arch = workload.graphs(), workload.arch

    def ours(threads: int = 1, **options: str) -> tuple[float, torch.Tensor]:
        torch.set_num_threads(threads)
        try:
            return timed(partial(gntk, graphs, arch=arch, **options))
        finally:
            torch.set_num_threads(1)

    variants = {
        "numba": ours,
        "numba, 2 threads": partial(ours, threads=2),
        "numba, float32": partial(ours, dtype="float32"),
    }
    grams = {name: run()[1] for name, run in variants.items()}
    # A shared machine drifts, so the quick runs go on both sides of the slow one.
    rounds = [[run()[0] for run in variants.values()] for _ in range(4)]
    baseline, expected = timed(partial(padded, graphs, arch))
    rounds += [[run()[0] for run in variants.values()] for _ in range(4)]
    found = dict(zip(variants, map(statistics.median, zip(*rounds, strict=True)), strict=True))
    found["torch"], grams["torch"] = ours(backend="torch")
    found |= {"padded": baseline, "per pair": per_pair(workload, expected)}
    found["float64 error"] = max(largest_error(grams[n], expected) for n in ("numba", "torch"))
    found["float32 error"] = largest_error(grams["numba, float32"], expected)
    if not found["float64 error"] <= 1e-6:
        sys.exit(f"{workload.name}: a back end disagrees with the baseline")
    return found | (neural_tangents(workload, peer) if peer else {})


def per_pair(workload: Workload, expected: torch.Tensor) -> float:
    """Its set-up, and a sample of pairs scaled up to the upper triangle."""
    graphs = workload.graphs()
    set_up, kernel = timed(partial(PerPair, graphs, workload.arch))
    pairs = np.random.default_rng(0).integers(len(graphs), size=(SAMPLED_PAIRS, 2))
    seconds, values = timed(lambda: [kernel(i, j) for i, j in pairs])
    np.testing.assert_allclose(values, expected.numpy()[pairs[:, 0], pairs[:, 1]], rtol=1e-6)
    return set_up + seconds / SAMPLED_PAIRS * len(graphs) * (len(graphs) - 1) / 2


def neural_tangents(workload: Workload, python: str) -> dict[str, float]:
    """On a sample, scaled by node pairs up to the upper triangle as if nothing were padded."""
    graphs = workload.graphs()
    eligible = np.flatnonzero(graphs.sizes <= 100)
    sample = graphs[np.random.default_rng(0).choice(eligible, PEER_GRAPHS, replace=False)]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "exchange.npz")
        np.savez(path, **_dense(sample, workload))
        script = Path(__file__).with_name("peer.py")
        subprocess.run([python, "-P", script, path], check=True, capture_output=True)
        answer = dict(np.load(path))
    pairs_timed = (len(sample) * int(sample.sizes.max())) ** 2
    error = largest_error(gntk(sample, arch=workload.arch), torch.as_tensor(answer["gram"]))
    seconds = float(answer["seconds"]) / pairs_timed * int(graphs.offsets[-1]) ** 2 / 2
    return {"neural-tangents": seconds, "neural-tangents error": error}


def _dense(graphs: GraphSet, workload: Workload) -> dict[str, np.ndarray]:
    arch, nodes = workload.arch, graphs.sizes.max()
    x = np.zeros((len(graphs), nodes, graphs.features.shape[1]))
    p = np.zeros((len(graphs), nodes, nodes))
    for row, graph in enumerate(graphs):
        size = graph.sizes[0]
        x[row, :size] = graph.features.toarray()
        p[row, :size, :size] = arch.propagation(graph)[0].toarray()
    return {"x": x, "p": p, "shape": np.array([arch.blocks, arch.mlp_layers])}


def report(results: dict[str, dict[str, float]]) -> str:
    targets = {workload.name: workload.target for workload in TARGETS}
    methods = ["per pair", "neural-tangents", "padded", "torch", "numba"]
    methods = [method for method in methods if method in next(iter(results.values()))]
    seconds = [[name, *(row[method] for method in methods)] for name, row in results.items()]
    ratios = [
        [
            name,
            f"{row['padded'] / row['numba']:.1f}",
            targets.get(name),
            f"{row['padded'] / row['torch']:.1f}",
            f"{row['numba'] / row['numba, 2 threads']:.2f}",
            f"{row['numba'] / row['numba, float32']:.1f}",
            *(f"{value:.0e}" for key, value in row.items() if key.endswith("error")),
        ]
        for name, row in results.items()
    ]
    errors = [key for key in next(iter(results.values())) if key.endswith("error")]
    headers = ["times as fast", "numba", "target", "torch", "2 threads", "float32", *errors]
    return "\n\n".join(
        [
            tabulate(seconds, ["seconds", *methods], "github", floatfmt=".3g"),
            tabulate(ratios, headers, "github", disable_numparse=True),
        ]
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer", metavar="PYTHON", help="an interpreter with neural-tangents")
    parser.add_argument("--only", default="", help="workloads whose name contains this")
    parser.add_argument("--chart", type=Path, help="draw the seconds in this image file")
    parser.add_argument("--json", type=Path, help="write the raw figures to this file")
    options = parser.parse_args()
    torch.set_num_threads(1)
    results = {}
    with threadpool_limits(1, "blas"):
        for workload in TARGETS + OTHER_SLICES:
            if options.only in workload.name:
                print(workload.name, file=sys.stderr)
                results[workload.name] = measure(workload, options.peer)
    if options.json:
        options.json.write_text(json.dumps(results, indent=1))
    print(f"{device_name(torch.device('cpu'))}, one thread unless stated\n\n{report(results)}")
    if options.chart:
        draw(results, options.chart)


if __name__ == "__main__":
    main()
