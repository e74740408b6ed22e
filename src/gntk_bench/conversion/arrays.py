"""One graph as named arrays: a PyG `Data`, or an npz file."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from gntk_bench.conversion.edges import Edges
from gntk_bench.conversion.features import Nodes
from gntk_bench.conversion.one_graph import Listing, RawGraph
from gntk_bench.conversion.options import ReadOptions
from gntk_bench.conversion.pyg import fields_of
from gntk_bench.conversion.targets import ALL, listed, role_of
from gntk_bench.conversion.values import find_name
from gntk_bench.errors import InputError
from gntk_bench.notes import OPTION, Note

Arrays = Mapping[str, np.ndarray]

_FEATURES = ("x", "node_features", "features")
_EDGES = ("edge_index", "edges")
_WEIGHTS = ("edge_weight", "edge_weights")
_LABELS = {"node": ("y", "node_labels", "labels"), "edge": ("edge_label", "edge_labels", "y")}
_UNLABELLED = -1


def arrays_of(data: Any) -> Arrays:
    """Of a PyG graph, which may state how many nodes it has."""
    found = {name: getattr(data, name) for name in fields_of(data)}
    arrays = {k: x.detach().cpu().to_dense().numpy() for k, x in found.items() if hasattr(x, "cpu")}
    return arrays | {"num_nodes": np.array(data.num_nodes)}


def from_arrays(arrays: Arrays, source: str, options: ReadOptions) -> RawGraph:
    def first_of(names: tuple[str, ...]) -> list[str]:
        return [name for name in names if name in arrays][:1]

    def named(option: str) -> list[str]:
        asked = listed(getattr(options, option))
        return [find_name(list(arrays), name, f"dataset.{option}", source) for name in asked]

    if not (edge_names := first_of(_EDGES)):
        raise InputError(f"{source} has no {' or '.join(_EDGES)}; it has: {', '.join(arrays)}")
    features, labels = named("node_attributes") or first_of(_FEATURES), named("node_label")
    sized = [len(arrays[name]) for name in features + labels + first_of(_LABELS["node"][1:])]
    pairs = _pairs(arrays[edge_names[0]], edge_names[0], source)
    count = int(arrays.get("num_nodes", sized[0] if sized else pairs.max(initial=-1) + 1))
    for edge, end in np.argwhere((pairs < 0) | (pairs >= count))[:1]:
        cause = f"there is no node {pairs[edge, end]}, since they run from 0 to {count - 1}"
        raise InputError(f"{source}, edge {edge}: {cause}")

    def column(name: str, rows: int, what: str) -> np.ndarray:
        if arrays[name].ndim not in (1, 2) or len(arrays[name]) != rows:
            shape = arrays[name].shape
            raise InputError(f"{source}: {name} has shape {shape}, and there are {rows:,} {what}s")
        return arrays[name].reshape(rows, -1)

    blocks = [_finite(column(name, count, "node"), name, source) for name in features]
    weights = [column(name, len(pairs), "edge")[:, 0] for name in first_of(_WEIGHTS)]
    what = "node" if options.level == "node" else "edge"
    members = np.arange(count)[:, None] if what == "node" else pairs
    members = members[:0] if options.level == "link" else members
    targets, masks, notes = [], {}, list[Note]()
    if options.level != "link" and options.labels is not False:
        targets = first_of(_LABELS[what]) if options.target in (None, ALL) else named("target")
        masks = masks_in(arrays, len(members), source)
    if both := set(targets) & {*features, *labels, *first_of(_WEIGHTS) * options.edge_weights}:
        raise InputError(f"{source}: {both.pop()} is the target, so it cannot be an input too")
    chosen: dict[str, Any] = {}
    for name in targets:
        values = _with_gaps(column(name, len(members), what), name, notes)
        several = values.shape[1] > 1
        chosen |= {f"{name} {k}" if several else name: x for k, x in enumerate(values.T)}
    read = {*features, *labels, *targets, *edge_names, *first_of(_WEIGHTS), "num_nodes"}
    if rest := [name for name in arrays if name not in read and not _role_of_mask(name)]:
        text = f"{', '.join(rest)}: unused, unless {OPTION} or dataset.target names it"
        notes += [Note("unused", text, "dataset.node_attributes")] * (options.labels is not False)
    return RawGraph(
        source=source,
        ids=np.arange(count).astype(str),
        nodes=Nodes(
            column(labels[0], count, "node")[:, 0] if labels else None,
            np.hstack(blocks) if blocks else None,
        ),
        edges=Edges(pairs[:, 0], pairs[:, 1], weights=weights[0] if weights else None),
        listing=Listing(
            source=f"{source}, {what}",
            lines=np.arange(len(members)),
            nodes=members,
            labels=chosen,
            columns=dict(zip(ends_names(members), members.T.astype(str), strict=True)),
            masks=masks,
        ),
        notes=notes,
        node_label=labels[0] if labels else None,
    )


def masks_in(arrays: Arrays, rows: int, source: str) -> dict[str, np.ndarray]:
    """`[rows, splits]` for each role, from arrays such as `train_mask` and `val_masks`."""
    masks = {}
    for name, mask in arrays.items():
        if role := _role_of_mask(name):
            mask = mask.T if mask.ndim == 2 and len(mask) != rows else mask
            if mask.ndim not in (1, 2) or len(mask) != rows or not np.isin(mask, (0, 1)).all():
                raise InputError(f"{source}: {name} must be true or false for each of {rows:,}")
            masks[role] = mask.reshape(rows, -1).astype(bool)
    return masks


def ends_names(members: np.ndarray) -> tuple[str, ...]:
    return ("node",) if members.shape[1] == 1 else ("source", "target")


def _role_of_mask(name: str) -> str | None:
    found = re.fullmatch(r"(.*?)[ _-]?masks?", name, re.IGNORECASE)
    return role_of(found[1]) if found else None


def _pairs(edges: np.ndarray, name: str, source: str) -> np.ndarray:
    """`[edges, 2]`. PyG lists them the other way round, and its name settles a shape of 2 by 2."""
    if edges.ndim != 2 or 2 not in edges.shape or (edges.size and edges.dtype.kind not in "iu"):
        raise InputError(f"{source}: {name} must be integers of shape [2, edges] or [edges, 2]")
    is_turned = len(edges) == 2 and (name == "edge_index" or edges.shape[1] != 2)
    return (edges.T if is_turned else edges).astype(np.int64)


def _finite(values: np.ndarray, name: str, source: str) -> np.ndarray:
    if values.dtype.kind not in "biuf":
        raise InputError(f"{source}: {name} must hold numbers")
    if not (is_finite := np.isfinite(values).all(axis=1)).all():
        raise InputError(f"{source}, node {is_finite.argmin()}: {name} holds NaN or infinity")
    return values


def _with_gaps(labels: np.ndarray, name: str, notes: list[Note]) -> np.ndarray:
    """Beside classes that count from 0, -1 stands for none. Beside 1 alone, it is a sign."""
    if labels.dtype.kind != "i" or labels.min() != _UNLABELLED or not {0, 1} <= set(labels.flat):
        return labels
    notes.append(Note("caveat", f"-1 in {name} is taken as no label: if it is a class, add 1"))
    return np.where(labels == _UNLABELLED, np.nan, labels)
