"""Values on a graph's nodes through time. An example is a node at a time, with its recent past."""

import json
import re
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view
from scipy import sparse
from scipy.sparse import csr_array

from gntk_bench.conversion.edges import Edges, encode_edges
from gntk_bench.conversion.options import ReadOptions
from gntk_bench.data.edge_table import as_id, read_edge_table
from gntk_bench.data.files import File, one_file
from gntk_bench.data.graph_tables import edges_of
from gntk_bench.data.node_table import numbers_in
from gntk_bench.data.tables import read_table
from gntk_bench.errors import InputError
from gntk_bench.examples import TEST, TRAIN, VALIDATION, Examples
from gntk_bench.graphs import Origin
from gntk_bench.notes import OPTION, Note

_VALIDATED = 0.2  # of the times before the test period: the last ones
_TIME_NAMES = r"time(stamp)?|date(time)?|day|week|month|year|step|t|column 1"
_DEPENDENT = (
    "values at neighbouring times and nodes are not independent, so an interval is too narrow"
)


@dataclass(frozen=True)
class _Series:
    """`values` is `[times, nodes]`."""

    source: str
    values: np.ndarray
    times: list[str]
    ids: list[str]
    edges: Edges
    notes: list[Note]


def read_series(path: Path, options: ReadOptions) -> Examples:
    """`path` has the graph, and `options.series` its values; or one JSON file has both."""
    graph = one_file(path)
    if options.series is None:
        return _windows(_from_json(graph), options)
    return _windows(_from_tables(graph, one_file(options.series), options), options)


def _from_json(file: File) -> _Series:
    """As PyTorch Geometric Temporal publishes it."""
    try:
        document = json.loads(file.text())
        values = np.array(document["FX"], dtype=float)
        pairs = np.array(document["edges"], dtype=np.int64).reshape(-1, 2)
        places = document.get("node_ids") or {str(k): k for k in range(values.shape[1])}
        ids = sorted(places, key=places.__getitem__)
    except (ValueError, KeyError, TypeError, IndexError, AttributeError) as error:
        raise InputError(f"{file.source} must have edges, and FX by time ({error!r})") from None
    if values.shape[1:] != (len(ids),) or not np.isfinite(values).all():
        raise InputError(f"{file.source}: FX must have a number for each node at each time")
    for edge, end in np.argwhere((pairs < 0) | (pairs >= len(ids)))[:1]:
        raise InputError(f"{file.source}, edge {edge}: there is no node {pairs[edge, end]}")
    times = list(map(str, range(1, len(values) + 1)))
    return _Series(file.source, values, times, ids, Edges(pairs[:, 0], pairs[:, 1]), [])


def _from_tables(graph: File, series: File, options: ReadOptions) -> _Series:
    table = read_table(series, options, is_value=lambda _: False)  # ids may be numbers too
    names, times = list(table.columns), list(map(str, range(1, len(table) + 1)))
    if not table.has_header or not len(table):
        raise InputError(
            f"{series.source} must have a row of the nodes' ids, then one for each time"
        )
    if re.fullmatch(_TIME_NAMES, names[0], re.IGNORECASE):
        times = table.columns[names.pop(0)]
        if not (is_later := np.diff(_as_order(times, series.source)) > 0).all():
            where = table.where(int(is_later.argmin()) + 1)
            raise InputError(f"{where}: this time is not later than the one before")
    values = np.column_stack([numbers_in(table, name, options.decimal) for name in names])
    places = {as_id(name): place for place, name in enumerate(names)}

    square = read_table(graph, options)
    if len(square) == len(square.columns) == len(places) > 3 and not square.has_header:
        matrix = np.column_stack([numbers_in(square, k, options.decimal) for k in square.columns])
        rows, cols = np.nonzero(matrix)
        note = Note("choice", f"{graph.path.name} is a matrix, in the order of the series' columns")
        edges, notes = Edges(cols, rows, weights=matrix[rows, cols]), [note]
    else:
        listed = read_edge_table(graph, places, options)
        edges, notes = edges_of(listed, listed.pairs(places, series.source), (), options)
    return _Series(series.source, values, times, list(places), edges, notes)


def _as_order(times: list[str], source: str) -> np.ndarray:
    numbers = pd.to_numeric(pd.Series(times), errors="coerce")
    if not numbers.isna().any():
        return numbers.to_numpy()
    dates = pd.to_datetime(pd.Series(times), errors="coerce", format="ISO8601", utc=True)
    if dates.isna().any():
        wrong = times[dates.isna().argmax()]
        raise InputError(f"{source}: the time {wrong!r:.40} is no number, nor like 2024-03-31")
    return dates.astype("int64").to_numpy()


def _windows(series: _Series, options: ReadOptions) -> Examples:
    """A copy of the graph for each time. Without labels, the last ones look beyond the series."""
    values, lags, horizon = series.values, options.lags, options.horizon
    has_labels, nodes = options.labels is not False, len(series.ids)
    first = lags + horizon - 1  # the time of the first value to predict
    count = len(values) - (first if has_labels else lags - 1)
    roles = _roles(count, options.test_share) if has_labels else None
    if count < 1 or (roles is not None and len(set(roles)) < 3):
        text = f"{series.source} has only {len(values)} times: lower {OPTION}, or give more"
        raise InputError(text, "dataset.lags")
    scale = options.standardise
    if isinstance(scale, bool):
        past = values if roles is None else values[: first + np.count_nonzero(roles == TRAIN)]
        scale = {"means": [float(past.mean())], "deviations": [float(past.std()) or 1.0]}
    scaled = (values - scale["means"][0]) / scale["deviations"][0]
    windows = sliding_window_view(scaled, lags, axis=0)[:count]

    options = replace(options, edge_labels=options.edge_labels not in ("auto", False))
    offsets, source = np.arange(count + 1) * nodes, series.source
    adjacency, masks, notes = encode_edges(series.edges, offsets[:2], options, lambda _: source)

    def repeated(matrix: csr_array) -> csr_array:
        return csr_array(sparse.kron(sparse.eye_array(count, dtype=matrix.dtype), matrix))

    times = [*series.times, *(f"{series.times[-1]} + {k + 1}" for k in range(horizon))]
    kept = ("lags", "horizon", "directed", "edge_weights")
    reading = {"level": "node", "standardise": scale} | {k: getattr(options, k) for k in kept}
    text = f"each value is predicted {horizon} ahead, from the {lags} before at every node"
    notes += [*series.notes, Note("choice", text), *[Note("caveat", _DEPENDENT)] * has_labels]
    return Examples(
        features=csr_array(windows.reshape(-1, lags)),
        adjacency=repeated(adjacency),
        offsets=offsets,
        vocabulary=tuple(f"lag {lag}" for lag in range(lags, 0, -1)),
        labels=values[first:].ravel() if has_labels else None,
        edge_types=masks and {label: repeated(mask) for label, mask in masks.items()},
        columns={
            "time": np.repeat(np.array(times[first : first + count], dtype=object), nodes),
            "node": np.tile(np.array(series.ids, dtype=object), count),
        },
        origin=Origin(tuple(notes), reading),
        level="series",
        nodes=np.arange(offsets[-1])[:, None],
        ids=np.tile(series.ids, count),
        roles=None if roles is None else np.repeat(roles, nodes)[:, None],
        source=source,
    )


def _roles(count: int, test_share: float) -> np.ndarray:
    known = max(0, round(count * (1 - test_share)))
    trained = round(known * (1 - _VALIDATED))
    return np.repeat([TRAIN, VALIDATION, TEST], [trained, known - trained, max(0, count - known)])
