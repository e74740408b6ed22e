"""`gntk-bench inspect`: what was read, before any time is spent on it."""

from collections.abc import Iterator
from textwrap import fill
from typing import Any

import numpy as np
import pandas as pd
from hydra.core.hydra_config import HydraConfig
from omegaconf import DictConfig, OmegaConf

from gntk_bench.app.build import architecture, build_source
from gntk_bench.architecture import Architecture
from gntk_bench.devices import free_memory
from gntk_bench.graphs import GraphSet
from gntk_bench.kernels.backends import select_backend
from gntk_bench.kernels.backends.base import Backend
from gntk_bench.studies.inspection import kernel_cost, label_conflicts, wl_groups

_LISTED = 20


def run_inspect(config: DictConfig) -> None:
    settings: Any = OmegaConf.to_container(config, resolve=True, throw_on_missing=True)
    arch, backend = architecture(**settings["arch"]), select_backend(**settings["backend"])
    arch.require_kernel()
    graphs = build_source(settings["dataset"]).at_level(settings["task"]["level"]).load().graphs
    graphs.origin.require_no_error()
    edges = np.diff(graphs.adjacency.indptr[graphs.offsets])
    directed = graphs.origin.options.get("directed")
    rows = [
        ("graphs", f"{len(graphs.whole):,}"),
        ("nodes", _spread(graphs.sizes)),
        ("edges", _spread(edges if directed else edges // 2)),
        ("isolated nodes", f"{np.count_nonzero(np.diff(graphs.adjacency.indptr) == 0):,}"),
        *_labels(graphs),
        ("features", _some(list(graphs.vocabulary or [f"x, of width {graphs.features.shape[1]}"]))),
        *(("note", note) for note in graphs.notes),
    ]
    if graphs.level == "graph":
        name = HydraConfig.get().runtime.choices["arch"]
        rows += [*_duplicates(graphs), (f"kernel of {name}", _cost(graphs, arch, backend))]
    elif len(graphs):
        size = f"each matrix of the exact kernel takes {8e-9 * len(graphs) ** 2:,.2f} GB"
        rows.append(("examples", f"{len(graphs):,} {graphs.noun}; {size}"))
    margin = max(len(name) for name, _ in rows) + 2
    for name, text in rows:
        print(fill(text, 100, initial_indent=name.ljust(margin), subsequent_indent=" " * margin))


def _cost(graphs: GraphSet, arch: Architecture, backend: Backend) -> str:
    seconds, size = kernel_cost(graphs, arch, backend)
    cost = (
        f"about {seconds:,.1f} s and {size / 1e9:.2f} GB, with {backend.name} on {backend.device}"
    )
    if size > free_memory(backend.device):
        cost += "; that is more memory than is free, so approximate it with landmarks=100"
    return cost


def _spread(counts: np.ndarray) -> str:
    each = f"{counts.min():,} to {counts.max():,}, mean {counts.mean():.2f}"
    return f"{counts.sum():,}; a graph has {each}"


def _some(names: list[str]) -> str:
    more = f" and {len(names) - _LISTED:,} more" if len(names) > _LISTED else ""
    return ", ".join(names[:_LISTED]) + more


def _labels(graphs: GraphSet) -> list[tuple[str, str]]:
    if graphs.labels is None:
        columns = f"; the columns are {_some(list(graphs.columns))}" if graphs.columns else ""
        return [("labels", f"none{columns}")]
    if not graphs.targets:
        ((_, _, labels),) = _each_target(graphs)
        return [("labels", _values(labels))]
    return [
        ("target", f"{name}: {_values(labels)}; {np.count_nonzero(~known):,} missing")
        for name, known, labels in _each_target(graphs)
    ]


def _each_target(graphs: GraphSet) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    """Its name, a mask of the graphs that have it, and their labels."""
    assert graphs.labels is not None
    columns = np.reshape(graphs.labels, (len(graphs), -1)).T
    for name, column in zip(graphs.targets or [""], columns, strict=True):
        known = pd.notna(column)
        yield name, known, np.array(column[known].tolist())


def _values(labels: np.ndarray) -> str:
    values, counts = np.unique(labels, return_counts=True)
    if values.dtype.kind == "f" or (values.dtype.kind != "U" and len(values) > _LISTED):
        span = f"from {values[0]:g} to {values[-1]:g}, mean {labels.mean():g}"
        return f"{len(values):,} values {span}"
    return f"{len(values)} classes: " + _some(
        [f"{v} ({n:,})" for v, n in zip(values, counts, strict=True)]
    )


def _duplicates(graphs: GraphSet) -> list[tuple[str, str]]:
    groups = wl_groups(graphs)
    sizes = np.bincount(groups)
    pairs = (sizes * (sizes - 1) // 2).sum()
    rows = [
        ("duplicates", f"WL tells {len(sizes):,} graphs apart, and leaves {pairs:,} pairs together")
    ]
    if graphs.labels is None:
        return rows
    input_rows, found = np.flatnonzero(graphs.kept_rows), []
    for name, known, labels in _each_target(graphs):
        conflicts, lost = label_conflicts(groups[known], labels)
        if conflicts:
            example = _some([str(row + 1) for row in input_rows[known][min(conflicts, key=len)]])
            found.append(
                f"{name and f'{name}: '}{len(conflicts):,} groups of duplicates have several "
                f"labels, so at least {lost:,} graphs cannot be fitted; for example graphs "
                f"{example}, counting from 1"
            )
    return [*rows, *(("label conflicts", text) for text in found or ["none"])]
