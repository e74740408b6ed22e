"""Recognising the graphs that a model was trained on, without keeping them."""

from dataclasses import dataclass
from itertools import islice
from typing import Self

import numpy as np
from pandas.util import hash_array

from gntk_bench.conversion.sets import align, conform
from gntk_bench.examples import Examples
from gntk_bench.graphs import GraphSet
from gntk_bench.refinement import graph_colours, refine, weisfeiler_lehman

_ROUNDS = 24  # beyond the depth of any packaged architecture


@dataclass(frozen=True)
class Membership:
    """Each training graph's WL hash, and one graph that shows how they were encoded."""

    sample: GraphSet
    hashes: np.ndarray

    @classmethod
    def of(cls, training: GraphSet) -> Self:
        sample = training.whole[int(training.sizes.argmin())].without_labels()
        return cls(sample, _hashes(training, training))

    def contains(self, graphs: GraphSet) -> np.ndarray:
        """Whether WL cannot tell each from a training graph.

        A node counts if its id and its features are a training node's, and a pair if its ends do.
        """
        sample, graphs = align(self.sample, graphs)
        columns = self.sample.vocabulary
        if columns and columns != (sample.vocabulary or ())[: len(columns)]:
            return np.zeros(len(graphs), dtype=bool)  # they have labels that training had not
        return np.isin(_hashes(graphs, self.sample), self.hashes)


def _hashes(graphs: GraphSet, like: GraphSet) -> np.ndarray:
    """The count of edges stands for those whose labels `like` lacks."""
    if isinstance(graphs, Examples):
        return _by_ids(graphs)
    edges = np.diff(graphs.adjacency.indptr[graphs.offsets]).astype(np.uint64)
    columns = graphs.vocabulary or graphs.features.shape[1]
    graphs = conform(graphs, columns, list(like.edge_types or ()))
    colours = next(islice(weisfeiler_lehman(graphs), _ROUNDS, None))
    return graph_colours(colours, graphs.offsets) + edges


def _by_ids(examples: Examples) -> np.ndarray:
    """Degrees are left out, since a link model's graph lacked some links."""
    own = [not name.startswith("degree=") for name in examples.vocabulary or ()]
    features = examples.features[:, np.flatnonzero(own)] if own else examples.features
    nodes = hash_array(examples.ids.astype(object)) + next(refine(features, []))
    ends = nodes[examples.nodes]
    ends = ends if examples.directed else np.sort(ends, axis=1)
    return hash_array(ends[:, 0]) + ends[:, -1]
