"""From what a file says about nodes to the features that models see."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse
from scipy.sparse import csr_array

from gntk_bench.errors import InputError, require_choice
from gntk_bench.graphs import one_hot

KINDS = ("labels", "degrees", "attributes")


def encode_features(
    wanted: str | Sequence[str], labels: np.ndarray, degrees: np.ndarray, attributes: np.ndarray
) -> tuple[csr_array, tuple[str, ...], list[str]]:
    """Return the features, their vocabulary, and notes on what was used and what was not.

    `auto` takes the labels if they vary and the attributes if there are any; failing both, degrees.
    """
    informative = {"labels": (labels != labels[0]).any(), "attributes": attributes.size > 0}
    offered = [kind for kind, present in informative.items() if present]
    if wanted == "auto":
        wanted = offered or "degrees"
    kinds = list(dict.fromkeys([wanted] if isinstance(wanted, str) else wanted))
    for kind in kinds or [None]:
        require_choice("features, unless auto,", kind, KINDS)
    if "attributes" in kinds and "attributes" not in offered:
        raise InputError("features asks for attributes, but the nodes have none")

    encoders = {
        "labels": lambda: one_hot("label", labels),
        "degrees": lambda: one_hot("degree", degrees),
        "attributes": lambda: (
            csr_array(attributes),
            tuple(f"attribute {column}" for column in range(attributes.shape[1])),
        ),
    }
    matrices, names = zip(*(encoders[kind]() for kind in kinds), strict=True)
    vocabulary = tuple(name for part in names for name in part)
    notes = [f"node features: {' and '.join(kinds)} ({len(vocabulary)} columns)"]
    notes += [
        f"node {kind} are unused; add {kind} to the features option to use them"
        for kind in offered
        if kind not in kinds
    ]
    return sparse.hstack(matrices, format="csr"), vocabulary, notes
