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

_USUAL_SIZES = 1e-3, 1e3  # of an attribute's root mean square

Scale = Mapping[str, Sequence[float]]  # the attributes' `means` and `deviations`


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
    scale: Scale | None


def one_hot(kind: str, values: np.ndarray) -> tuple[csr_array, tuple[str, ...]]:
    """One column for each distinct value, and the columns' names."""
    distinct, columns = np.unique(values, return_inverse=True)
    return indicator(columns, len(distinct)), tuple(f"{kind}={name_of(v)}" for v in distinct)


def encode_features(
    nodes: Nodes,
    degrees: np.ndarray,
    wanted: str | Sequence[str],
    standardise: bool | Scale = False,
) -> Features:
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

    blocks = [one_hot(*item) for item in (nodes.properties or {}).items() if "atoms" in kinds]
    scale, doubts = None, list[Note]()
    codes = nodes.attributes if labels is None and "labels" in kinds else None
    for kind in (kind for kind in kinds if kind != "atoms"):
        given = {"labels": labels, "degrees": degrees, "attributes": nodes.attributes}[kind]
        if kind == "labels" and codes is not None and (codes % 1 == 0).all():
            blocks += [one_hot(f"label {k}", column) for k, column in enumerate(1 * codes.T)]
            offered.remove("attributes")
        elif given is None:
            raise InputError(f"the features should include {kind}, but these nodes have none")
        elif kind == "attributes":
            names = [f"attribute {name}" for name in nodes.names or range(given.shape[1])]
            if standardise:
                given, names, scale = _standardised(given, names, standardise)
            else:
                doubts = _doubts(given, names, raw=nodes.names is None)
            blocks.append((csr_array(given).astype(np.float64), tuple(names)))
        else:
            blocks.append(one_hot(kind.removesuffix("s"), given))
    if standardise and scale is None:
        raise InputError(f"{OPTION} needs attributes among the features", "dataset.standardise")
    vocabulary = tuple(name for _, names in blocks for name in names)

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
    raw = kinds == ["attributes"] and nodes.names is None and scale is None
    matrix = sparse.hstack([block for block, _ in blocks], format="csr")
    return Features(matrix, None if raw else vocabulary, kinds, notes + doubts, lone_label, scale)


def _standardised(
    values: np.ndarray, names: list[str], scale: bool | Scale
) -> tuple[np.ndarray, list[str], Scale]:
    """The names show the scale, so that sets that were scaled differently cannot be aligned."""
    values = values.astype(np.float64)
    if not isinstance(scale, Mapping):
        spread = np.where(np.ptp(values, axis=0) > 0, values.std(axis=0), 1)
        scale = {"means": values.mean(axis=0).tolist(), "deviations": spread.tolist()}
    means, deviations = scale["means"], scale["deviations"]
    if len(means) != len(names):
        raise InputError(f"the nodes have {len(names)} attributes, and should have {len(means)}")
    parts = zip(names, means, deviations, strict=True)
    names = [f"({name} - {mean:g}) / {deviation:g}" for name, mean, deviation in parts]
    return (values - means) / deviations, names, scale


def _doubts(values: np.ndarray, names: list[str], raw: bool) -> list[Note]:
    notes = []
    if raw and values.dtype.kind in "iu" and values.max() > 1:
        text = f"x holds integers, which count as magnitudes; for categories, set {OPTION}"
        notes.append(Note("caveat", text, "dataset.features=labels"))
    squares = np.einsum("ij,ij->j", values, values, dtype=np.float64)
    sizes = np.sqrt(squares / np.maximum(1, np.count_nonzero(values, axis=0)))
    odd = (sizes > 0) & ((sizes < _USUAL_SIZES[0]) | (sizes > _USUAL_SIZES[1]))
    if odd.any():
        text = (
            f"{names[odd.argmax()]} is about {sizes[odd.argmax()]:.0e} in size, a scale on which "
            f"a network may fail to train where a kernel is unharmed; {OPTION} rescales attributes"
        )
        notes.append(Note("caveat", text, "dataset.standardise=true"))
    return notes
