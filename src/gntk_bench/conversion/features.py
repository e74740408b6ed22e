"""From what an input says about nodes to the features that models see."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse import csr_array

from gntk_bench.conversion.values import name_of
from gntk_bench.errors import InputError
from gntk_bench.notes import OPTION, Note
from gntk_bench.sparse import indicator


@dataclass(frozen=True)
class Nodes:
    """`labels` is `[nodes]` and `attributes` `[nodes, width]`. Raw `x` has no `names`.

    Atoms have `properties` too, each `[nodes]`, if those were asked for.
    """

    labels: np.ndarray | None = None
    attributes: np.ndarray | None = None
    names: Sequence[str] | None = None
    properties: Mapping[str, np.ndarray] | None = None

    @classmethod
    def numbered(cls, labels: np.ndarray | None, attributes: np.ndarray | None) -> "Nodes":
        if attributes is None or attributes.size == 0:
            return cls(labels)
        return cls(labels, attributes, [str(column) for column in range(attributes.shape[1])])


@dataclass(frozen=True)
class Features:
    matrix: csr_array
    vocabulary: tuple[str, ...] | None
    kinds: list[str]
    notes: list[Note]
    lone_label: str | None


def one_hot(kind: str, values: np.ndarray) -> tuple[csr_array, tuple[str, ...]]:
    """One column for each distinct value, and the columns' names."""
    distinct, columns = np.unique(values, return_inverse=True)
    return indicator(columns, len(distinct)), tuple(f"{kind}={name_of(v)}" for v in distinct)


def encode_features(nodes: Nodes, degrees: np.ndarray, wanted: str | Sequence[str]) -> Features:
    labels = nodes.labels
    varied = labels is not None and bool((labels != labels[0]).any())
    offered = ["labels"] * varied + ["attributes"] * (nodes.attributes is not None)
    lone_label = None
    if wanted == "auto":
        wanted = offered or "degrees"
        lone_label = None if varied or labels is None else one_hot("label", labels[:1])[1][0]
    kinds = list(dict.fromkeys([wanted] if isinstance(wanted, str) else wanted))
    if "atoms" in kinds:
        if nodes.properties is None:
            raise InputError(
                f"{OPTION} needs molecules, from SMILES or SDF", "dataset.features=atoms"
            )
        kinds = list(dict.fromkeys(["labels", *kinds]))

    matrices, vocabulary = [], list[str]()
    for name, values in (nodes.properties or {}).items() if "atoms" in kinds else ():
        matrix, names = one_hot(name, values)
        matrices.append(matrix)
        vocabulary += names
    for kind in (kind for kind in kinds if kind != "atoms"):
        given = {"labels": labels, "degrees": degrees, "attributes": nodes.attributes}[kind]
        if given is None:
            raise InputError(f"the features should include {kind}, but these nodes have none")
        if kind == "attributes":
            matrix = csr_array(given).astype(np.float64)
            names = tuple(f"attribute {name}" for name in nodes.names or range(given.shape[1]))
        else:
            matrix, names = one_hot(kind.removesuffix("s"), given)
        matrices.append(matrix)
        vocabulary += names

    notes = [Note("choice", f"node features: {' and '.join(kinds)} ({len(vocabulary)} columns)")]
    notes += [
        Note(
            "unused",
            f"node {kind} are unused; add {kind} to {OPTION} to use them",
            "dataset.features",
        )
        for kind in offered
        if kind not in kinds
    ]
    raw = kinds == ["attributes"] and nodes.names is None
    matrix = sparse.hstack(matrices, format="csr")
    return Features(matrix, None if raw else tuple(vocabulary), kinds, notes, lone_label)
