"""Inputs that were read apart, as one: so that their features and labels are encoded alike."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from gntk_bench.conversion.edges import Edges
from gntk_bench.conversion.features import Nodes
from gntk_bench.conversion.raw import RawGraphs
from gntk_bench.errors import InputError


def stacked(first: RawGraphs, second: RawGraphs) -> RawGraphs:
    rows, more, nodes = len(first.sizes), len(second.sizes), int(np.sum(first.sizes))
    if not more:
        raise InputError(f"{second.source}: there are no graphs")

    def require_alike(what: str, ours: Any, theirs: Any) -> None:
        if ours != theirs:
            raise InputError(f"{first.source} and {second.source} differ in their {what}")

    def both(what: str, ours: Any, theirs: Any) -> Any:
        require_alike(what, *(None if x is None else np.shape(x)[1:] for x in (ours, theirs)))
        return None if ours is None else np.concatenate([ours, theirs])

    def of_edges(name: str) -> Any:
        parts = [getattr(raw.edges, name) for raw in (first, second) if len(raw.edges.sources)]
        return both(f"edge {name}", *parts) if len(parts) == 2 else next(iter(parts), None)

    def cells(name: str) -> Sequence[str]:
        return [*first.columns.get(name, [""] * rows), *second.columns.get(name, [""] * more)]

    a, b = first.nodes, second.nodes
    require_alike("node attributes", a.names, b.names)
    require_alike("format", first.molecular, second.molecular)
    require_alike("targets", *(list(r.labels)[1:] or len(r.labels) for r in (first, second)))
    targets = zip(first.labels.items(), second.labels.values(), strict=True)
    return replace(
        first,
        sizes=[*first.sizes, *second.sizes],
        nodes=Nodes(
            both("node labels", a.labels, b.labels),
            both("node attributes", a.attributes, b.attributes),
            a.names,
            a.properties
            and {k: both(k, v, (b.properties or {}).get(k)) for k, v in a.properties.items()},
        ),
        edges=Edges(
            np.r_[first.edges.sources, second.edges.sources + nodes].astype(np.int64),
            np.r_[first.edges.targets, second.edges.targets + nodes].astype(np.int64),
            of_edges("labels"),
            of_edges("weights"),
        ),
        where=lambda row: first.where(row) if row < rows else second.where(row - rows),
        labels={name: [*ours, *theirs] for (name, ours), theirs in targets},
        columns={name: cells(name) for name in first.columns | second.columns},
        invalid=first.invalid | {rows + row: cause for row, cause in second.invalid.items()},
        notes=list(dict.fromkeys([*first.notes, *second.notes])),
        smiles=[*first.smiles, *(second.smiles or ())] if first.smiles is not None else None,
    )
