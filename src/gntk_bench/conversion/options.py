"""The options of `load_graphs`, which are also the keys of `dataset=file`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gntk_bench.errors import InputError, require_choice, require_integer, require_number

FEATURES = ("labels", "degrees", "attributes", "atoms")
FORMATS = ("text", "tu", "networkx", "graph6", "smiles", "sdf")
LEVELS = ("auto", "graph", "node", "edge", "link")
ONE_GRAPH_ONLY = ("nodes", "pairs", "log_target", "series", "lags", "horizon", "test_share")

Target = str | int | Sequence[str | int]


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """How to read graphs.

    Attributes:
        features: `labels`, `degrees` (both one-hot), `attributes`, or a list of these. `auto` takes
            the labels if they vary and the attributes if there are any; failing both, degrees.
            `atoms` is a molecule's labels with each atom's hydrogens, neighbours, aromaticity,
            ring membership and hybridisation.
        edge_labels: give each edge label its own propagation rule; `auto` does so for molecules.
            For GraphML, GML, GEXF and networkx it may be the name of an edge attribute.
        edge_weights: use weights in place of ones.
        directed: keep directions, so that messages go from source to target only.
        node_label: the node attribute that holds labels, in GraphML, GML, GEXF, networkx and PyG.
        node_attributes: likewise, the numeric ones that are `attributes`.
        standardise: give each attribute mean 0 and deviation 1. A saved model passes the
            `means` and `deviations` that it was trained with.
        labels: the graphs' labels: a file, or in Python a sequence. False reads none.
        target: the column, or SDF property, that holds the graphs' labels; a list of them; or
            `all`. The columns of TU's graph attributes and of PyG's `y` are numbered from 0.
        smiles: the column that holds SMILES.
        test: a second input like the first, whose graphs are tested on.
        key: the column on which a file of labels or folds is joined. False goes by position.
        skip_invalid: leave out molecules that cannot be read, graphs with no nodes or no label,
            and labels that are text among numbers.
        verbatim_labels: text among numbers is a class, and classes may differ in case alone.
        sheet: the sheet of a workbook.
        quotes: whether quotation marks in a table enclose cells, or are ordinary characters.
        decimal: `.` or `,`, for a table in which 1,234 could be either.
        format: one of `FORMATS`, where the file's name misleads.
        level: what an example is: a `graph`; or on one graph a `node`, an `edge` or a `link`.
            `auto` takes nodes for a lone PyG graph, an npz file, or where `nodes` is given.
        nodes: a table of nodes, to go with a table of edges.
        pairs: pairs of nodes to predict for: a table of edges, or in Python a sequence.
        log_target: on one graph, predict the target's natural logarithm.
        series: a table of values, with a column for each node and a row for each time.
        lags, horizon: a series is predicted `horizon` times ahead, from its last `lags` values.
        test_share: the part of a series, at its end, that is tested on.
    """

    features: str | Sequence[str] = "auto"
    edge_labels: bool | str = "auto"
    edge_weights: bool = False
    directed: bool = False
    node_label: str | None = None
    labels: str | Path | Sequence[Any] | bool | None = None
    target: Target | None = None
    smiles: str | None = None
    skip_invalid: bool = False
    decimal: str = "auto"
    format: str = "auto"
    node_attributes: str | Sequence[str] | None = None
    standardise: bool | Mapping[str, Sequence[float]] = False
    test: Any = None
    key: str | bool | None = None
    verbatim_labels: bool = False
    sheet: str | None = None
    quotes: bool | str = "auto"
    level: str = "auto"
    nodes: str | Path | None = None
    pairs: Any = None
    log_target: bool = False
    series: str | Path | None = None
    lags: int = 4
    horizon: int = 1
    test_share: float = 0.2

    def __post_init__(self) -> None:
        if self.features != "auto":
            kinds = self.features if isinstance(self.features, list | tuple) else [self.features]
            for kind in kinds or [None]:
                require_choice("dataset.features, unless auto,", kind, FEATURES)
        for name in ("edge_weights", "directed", "skip_invalid", "verbatim_labels"):
            require_choice(f"dataset.{name}", getattr(self, name), (True, False))
        if isinstance(self.target, list | tuple) and not self.target:
            raise InputError("dataset.target is an empty list")
        if not isinstance(self.standardise, Mapping):
            require_choice("dataset.standardise", self.standardise, (True, False))
        require_choice("dataset.quotes", self.quotes, ("auto", True, False))
        require_choice("dataset.decimal", self.decimal, ("auto", ".", ","))
        require_choice("dataset.format", self.format, ("auto", *FORMATS))
        require_choice("task.level", self.level, LEVELS)
        require_choice("dataset.log_target", self.log_target, (True, False))
        require_integer("dataset.lags", self.lags)
        require_integer("dataset.horizon", self.horizon)
        require_number("dataset.test_share", self.test_share, above=0, below=1)

    def wants(self, kind: str) -> bool:
        """Whether features of this kind are used, if the nodes have them."""
        return self.features in ("auto", kind) or kind in self.features
