"""Scores and costs on nodes, edges, links and series."""

import argparse
import resource
import time
import warnings
from pathlib import Path

import numpy as np
import torch
from scipy.spatial import KDTree
from torch_geometric.data import Data

from benchmarks.kernel_methods import show


def cora(data: Path) -> None:
    for method in ("gntk", "nngp", "gnn", "mlp", "constant"):
        show("cora", "cora", method, arch="kipf")
    show("cora", "cora", "gntk", {"classifier": "ridge"}, arch="kipf")


def chameleon(data: Path) -> None:
    options = {"arch": "kipf", "level": "node", "log_target": True, "classifier": "ridge"}
    for method in ("gntk", "gnn", "mlp", "constant"):
        show("chameleon", data / "nodes/chameleon", method, **options)


def links(data: Path) -> None:
    for method, settings in (
        *((name, {}) for name in ("gae", "gntk", "gnn", "constant")),
        ("gae", {"method.variational": True}),
    ):
        show("cora's links", "cora", method, settings, arch="kipf", level="link", folds=3)


def large(data: Path) -> None:
    """200,000 points, each joined to its three nearest. A class is a stripe, seen through noise."""
    random, count = np.random.default_rng(0), 200_000
    points = random.random((count, 2))
    nearest = KDTree(points).query(points, k=4)[1][:, 1:]
    classes = (points[:, 0] * 40).astype(int) % 4
    features = np.eye(16)[classes] + random.normal(size=(count, 16))
    edges = np.stack([np.repeat(np.arange(count), 3), nearest.ravel()])
    arrays = {"x": features, "edge_index": edges, "y": classes}
    graph = Data(**{name: torch.as_tensor(array) for name, array in arrays.items()})
    start = time.perf_counter()
    settings = {"landmarks": 500, "classifier": "ridge"}
    show("200,000 nodes", graph, "gntk", settings, arch="kipf", folds=2)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6  # in GB, on Linux
    print(f"{time.perf_counter() - start:.0f} s; the peak is {peak:.1f} GB")


MEASURES = {f.__name__: f for f in (cora, chameleon, links, large)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measures", nargs="+", choices=MEASURES)
    parser.add_argument("--data", type=Path, default=Path(), help="has nodes/chameleon")
    options = parser.parse_args()
    warnings.simplefilter("ignore", UserWarning)
    for name in options.measures:
        MEASURES[name](options.data)


if __name__ == "__main__":
    main()
