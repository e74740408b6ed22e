"""Which nodes or pairs of one graph a job scores, and the folds that come with them."""

from dataclasses import replace

import numpy as np
from scipy import sparse
from scipy.sparse import csr_array

from gntk_bench.conversion.features import one_hot
from gntk_bench.errors import InputError
from gntk_bench.evaluation.splits import Fold
from gntk_bench.evaluation.tasks import Task
from gntk_bench.examples import TEST, TRAIN, VALIDATION, Examples
from gntk_bench.graphs import GraphSet
from gntk_bench.notes import OPTION, Note


def with_hidden_links(graph: Examples, share: float, seed: int) -> Examples:
    """The graph without `share` of its links. Those are its examples, with as many non-links.

    No example is an edge of what is left, so those to train on and those to test look alike.
    """
    if len(graph):
        raise InputError(f"{OPTION} lists pairs to predict for, not to train on", "dataset.pairs")
    random, size = np.random.default_rng(seed), graph.adjacency.shape[0]
    present = graph.adjacency.astype(bool)
    links = np.column_stack(sparse.triu(present + present.T).nonzero()).astype(np.int64)
    count = round(share * len(links))
    if not 0 < count <= size * (size - 1) // 2 - len(links):
        text = f"{share:.0%} of {len(links):,} links is none, or more than the pairs with no link"
        raise InputError(f"{text}: change {OPTION}", "task.hidden_links")
    hidden = random.permutation(links[np.lexsort(links.T)])[:count]
    pairs = np.vstack([hidden, _unlinked(links, count, size, random)])
    removed = csr_array((np.ones(count, dtype=bool), tuple(hidden.T)), shape=(size, size))
    removed = removed + removed.T

    def without(matrix: csr_array) -> csr_array:
        return csr_array(matrix - matrix.multiply(removed))

    text = f"{count:,} of {len(links):,} links are taken out of the graph, to train on and to test"
    left = replace(
        graph,
        adjacency=without(graph.adjacency),
        edge_types=graph.edge_types and {k: without(m) for k, m in graph.edge_types.items()},
        nodes=pairs,
        labels=np.repeat([1, 0], count),
        columns=dict(zip(("source", "target"), graph.ids[pairs.T].astype(object), strict=True)),
        lines=None,
        origin=replace(graph.origin, notes=(*graph.origin.notes, Note("choice", text))),
    )
    return _with_own_degrees(left)


def _unlinked(links: np.ndarray, count: int, size: int, random: np.random.Generator) -> np.ndarray:
    taken, found = links @ [size, 1], np.zeros(0, dtype=np.int64)
    while len(found) < count:
        low, high = np.sort(random.integers(size, size=(2, 2 * count)), axis=0)
        found = np.union1d(found, np.setdiff1d((low * size + high)[low < high], taken))
    return np.column_stack(np.divmod(random.permutation(found)[:count], size))


def _with_own_degrees(graph: Examples) -> Examples:
    """Degrees that were counted with the hidden links would give them away."""
    names = graph.vocabulary or ()
    others = [k for k, name in enumerate(names) if not name.startswith("degree=")]
    if len(others) == len(names):
        return graph
    degrees, vocabulary = one_hot("degree", np.diff(graph.adjacency.indptr))
    features = sparse.hstack([graph.features[:, others], degrees], format="csr")
    return replace(graph, features=features, vocabulary=(*(names[k] for k in others), *vocabulary))


def labelled(graphs: GraphSet) -> np.ndarray:
    """The positions of the examples that have a label, or all if none has."""
    if graphs.labels is None or graphs.labels.dtype != object:
        return np.arange(len(graphs))
    is_known = np.vectorize(lambda label: label is not None)(graphs.labels)
    return np.flatnonzero(is_known.reshape(len(graphs), -1).any(axis=1))


def own_folds(graphs: GraphSet) -> list[Fold]:
    if not isinstance(graphs, Examples) or graphs.roles is None:
        return []
    folds = []
    for roles in graphs.roles.T:
        validation = np.flatnonzero(roles == VALIDATION)
        train, test = np.union1d(np.flatnonzero(roles == TRAIN), validation), roles == TEST
        if not test.any() or len(train) == len(validation):
            raise InputError(f"the given split must have {graphs.noun} to train on, and to test")
        folds.append(Fold(train, np.flatnonzero(test), validation if len(validation) else None))
    return folds


def require_two_of_each_class(graphs: Examples, task: Task, targets: np.ndarray) -> None:
    if task.classes is None or task.targets:
        return
    for lone in np.flatnonzero(np.bincount(targets)[targets] == 1)[:1]:
        raise InputError(
            f"{graphs.where(lone)}: the class {task.classes[targets[lone]]!r:.40} has only this "
            f"one of the {graphs.noun}, so it cannot be both learnt and tested: mend or blank the "
            f"label; or, if the labels are quantities, set {OPTION}",
            "task.kind=regression",
        )
