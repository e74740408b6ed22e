"""PyG's `Data`, read by its attributes, so that PyG's slow import is not needed."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from gntk_bench.conversion.edges import Edges
from gntk_bench.conversion.features import Nodes
from gntk_bench.conversion.options import ReadOptions
from gntk_bench.conversion.raw import RawGraphs
from gntk_bench.conversion.targets import ALL, listed, numbered_targets, target_note
from gntk_bench.conversion.values import find_name
from gntk_bench.errors import InputError
from gntk_bench.notes import OPTION, Note
from gntk_bench.sparse import offsets_of

_NOT_FEATURES = ("y", "pos", "batch", "ptr", "face")


def from_pyg(members: Sequence[Any], options: ReadOptions) -> RawGraphs:
    """`x` is taken as it is. Each distinct row of `edge_attr` is an edge label."""
    sizes = [member.num_nodes or 0 for member in members]
    ends = [_ends(member, position) for position, member in enumerate(members)]
    starts = offsets_of(sizes)[:-1]
    sources, targets = np.hstack([pair + start for pair, start in zip(ends, starts, strict=True)])
    counts = [pair.shape[1] for pair in ends]
    nodes, node_label, notes = _nodes(members, sizes, options)
    attributes = _gather(members, "edge_attr", counts)
    weights = _gather(members, "edge_weight", counts)

    labels = None
    if attributes is not None:
        distinct, which = np.unique(attributes, axis=0, return_inverse=True)
        labels = np.array([" ".join(f"{v:g}" for v in row) for row in distinct])[which.ravel()]
    if weights is None and attributes is not None and attributes.shape[1] == 1:
        weights = attributes
    chosen, target_notes = _targets(members, options)
    return RawGraphs(
        source="the PyG graphs",
        sizes=sizes,
        nodes=nodes,
        edges=Edges(sources, targets, labels, None if weights is None else weights[:, 0]),
        where=lambda position: f"graph {position}",
        labels=chosen,
        notes=notes + target_notes,
        node_label=node_label,
    )


def fields_of(member: Any) -> list[str]:
    return sorted(member.keys()) if hasattr(member, "keys") else sorted(vars(member))


def _nodes(
    members: Sequence[Any], sizes: list[int], options: ReadOptions
) -> tuple[Nodes, str | None, list[Note]]:
    fields = fields_of(members[int(np.argmax(sizes))])

    def named(option: str) -> list[str]:
        asked = listed(getattr(options, option))
        return [find_name(fields, name, f"dataset.{option}", "a graph") for name in asked]

    def is_by_node(name: str) -> bool:
        shapes = (tuple(getattr(getattr(m, name, None), "shape", ()))[:1] for m in members)
        return all(shape == (size,) for shape, size in zip(shapes, sizes, strict=True) if size)

    keys, used = named("node_label"), named("node_attributes")
    used = ["x"] if options.node_attributes is None else used
    blocks = [block for name in used if (block := _gather(members, name, sizes)) is not None]
    labels = _gather(members, keys[0], sizes) if keys else None
    if labels is not None and labels.shape[1] != 1:
        raise InputError(f"{keys[0]} has several columns, and a node's label is one value")
    notes = []
    if "pos" in fields and "pos" not in used:
        notes.append(Note("unused", "node positions are unused; put them in x to use them"))
    for name in fields if max(sizes) > 1 else ():
        is_other = name not in (*_NOT_FEATURES, *used, *keys) and not name.startswith(
            ("edge_", "adj")
        )
        if is_other and is_by_node(name):
            text = f"the nodes' {name} is unused; node_label={name} or {OPTION} uses it"
            notes.append(Note("caveat", text, f"dataset.node_attributes={name}"))
    nodes = Nodes(None if labels is None else labels[:, 0], np.hstack(blocks) if blocks else None)
    return nodes, next(iter(keys), None), notes


def _targets(members: Sequence[Any], options: ReadOptions) -> tuple[dict[str, Any], list[Note]]:
    """The columns of `y`, or the fields that the target names."""
    wanted = options.target if options.labels is None else None
    names = [name for name in listed(wanted) if name not in (ALL, "y")]
    if names and not all(name.isdecimal() for name in names):
        fields = [find_name(fields_of(members[0]), n, "dataset.target", "a graph") for n in names]
        chosen = {name: [_one_value(member, name) for member in members] for name in fields}
        return chosen, [target_note(chosen)]
    present = [member for member in members if member.num_nodes]
    ys = [_numpy(y) for m in present if (y := getattr(m, "y", None)) is not None]
    if not ys:
        return {}, []
    one_row = len(ys) == len(present) and len({y.size for y in ys}) == 1
    if one_row and ys[0].size != 1:
        by_node = all(len(y) == m.num_nodes > 1 for y, m in zip(ys, present, strict=True))
        one_row = ys[0].size > 1 and not by_node and all(y.shape[-1] == y.size for y in ys)
    if not one_row:
        return {}, [Note("caveat", "y is not one value a graph, so the graphs have no labels")]
    rows = np.stack([y.ravel() for y in ys])
    values = np.zeros((len(members), rows.shape[1]), dtype=rows.dtype)
    values[[bool(member.num_nodes) for member in members]] = rows
    return numbered_targets(values, names or None, "y")


def _one_value(member: Any, name: str) -> Any:
    values = np.ravel(_numpy(getattr(member, name, None)))
    if len(values) != 1:
        raise InputError(f"{name} is not one value a graph, so it cannot be a target")
    return values[0]


def _numpy(value: Any) -> np.ndarray:
    return value.detach().cpu().to_dense().numpy() if hasattr(value, "detach") else np.array(value)


def _ends(member: Any, position: int) -> np.ndarray:
    if not member.num_nodes:
        return np.zeros((2, 0), dtype=np.int64)
    if member.edge_index is None:
        raise InputError(f"graph {position} has no edge_index; for no edges, give shape [2, 0]")
    ends = _numpy(member.edge_index)
    if ends.ndim != 2 or len(ends) != 2 or (ends.size and ends.dtype.kind not in "iu"):
        raise InputError(f"graph {position}: edge_index must be integers of shape [2, edges]")
    if ends.size and not 0 <= ends.min() <= ends.max() < member.num_nodes:
        raise InputError(f"graph {position}: an edge leaves nodes 0 to {member.num_nodes - 1}")
    return ends.astype(np.int64)


def _gather(members: Sequence[Any], name: str, lengths: list[int]) -> np.ndarray | None:
    """The attribute's rows from every graph, or None if no graph has it."""
    values = [getattr(member, name, None) for member in members]
    if all(value is None for value in values):
        return None
    parts = []
    for position, (value, length) in enumerate(zip(values, lengths, strict=True)):
        if length == 0:
            continue
        if value is None:
            raise InputError(f"graph {position} has no {name}, though other graphs do")
        part = _numpy(value)
        if part.ndim not in (1, 2) or len(part) != length or part.size == 0:
            raise InputError(f"graph {position}: {name} has shape {part.shape}, not [{length}, _]")
        if not np.isfinite(part).all():
            raise InputError(f"graph {position}: {name} holds NaN or infinity")
        parts.append(part.reshape(length, -1))
    require_one_width(name, {part.shape[1] for part in parts})
    return np.vstack(parts) if parts else None


def require_one_width(name: str, widths: set[int]) -> None:
    if len(widths) > 1:
        raise InputError(f"{name} must have the same width in every graph; got {sorted(widths)}")
