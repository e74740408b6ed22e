"""Check and time both GPU back ends, and GNN training. Needs neither Hydra nor MLflow."""

import argparse
import statistics
import subprocess
import sys
from functools import partial

import torch
import triton
from tabulate import tabulate

from benchmarks import training
from benchmarks.baselines import padded
from benchmarks.workloads import TARGETS, WHOLE_SETS, Workload, largest_error, timed
from gntk_bench import gntk
from gntk_bench.devices import device_name, resolve_device

VARIANTS = [("torch", "float64"), ("triton", "float64"), ("triton", "float32")]


def measure(workload: Workload, device: str = "cuda") -> dict[str, str | float]:
    """Batches of 8 starve a GPU, so the baseline also runs at the best of several larger sizes."""
    graphs, arch = workload.graphs(), workload.arch
    baseline = partial(padded, graphs, arch, device=device)
    padded(graphs[:16], arch, device=device)
    row: dict[str, str | float] = {"seconds": workload.name}
    if workload in TARGETS:  # on a whole set this would take many minutes
        row["padded, 8"] = timed(partial(baseline, 8))[0]
    runs = []
    for size in (32, 64, 128) if workload in TARGETS else (64,):
        try:
            runs.append(timed(partial(baseline, size)))
        except torch.OutOfMemoryError:
            break
    row["padded, best"], expected = min(runs, key=lambda run: run[0])
    torch.cuda.empty_cache()

    errors = {}
    for backend, dtype in VARIANTS:
        run = partial(gntk, graphs, arch=arch, backend=backend, device=device, dtype=dtype)
        name = backend if dtype == "float64" else dtype
        errors[name] = largest_error(run(), expected)
        row[name] = statistics.median(timed(run)[0] for _ in range(3))
    if not (errors["torch"] <= 1e-6 and errors["triton"] <= 1e-6):
        sys.exit(f"{workload.name}: a back end disagrees with the baseline: {errors}")
    row |= {f"× {key}": row[key] / row["triton"] for key in list(row) if key.startswith("padded")}
    return row | {"error": errors["triton"], "float32 error": errors["float32"]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--no-tests", action="store_true", help="skip the contract tests")
    options = parser.parse_args()
    device = resolve_device("cuda")
    print(f"{device_name(device)}, torch {torch.__version__}, triton {triton.__version__}")
    if not options.no_tests:
        tests = [
            "tests/kernels/test_backends.py",
            "tests/methods",
            "tests/networks",
            "-q",
            "-k",
            "cuda or gpu",
        ]
        subprocess.run([sys.executable, "-m", "pytest", *tests], check=True)
    figures = ", ".join(f"{k} {v:.3g}" for k, v in training.measure(device).items())
    print(f"training {training.NETWORKS} networks: {figures} (the target speed-up is 10)")
    rows = [measure(workload) for workload in TARGETS + WHOLE_SETS]
    print(tabulate(rows, "keys", "github", floatfmt=".3g"))


if __name__ == "__main__":
    main()
