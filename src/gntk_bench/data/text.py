"""The paper's text format.

The number of graphs; then for each graph a line `nodes label`, and for each of its nodes a line
`label degree neighbour... [attribute...]`. Nodes count from 0 within their graph.
"""

import math
from array import array
from collections.abc import Iterable, Sequence

import numpy as np

from gntk_bench.data.features import encode_features
from gntk_bench.errors import InputError
from gntk_bench.graphs import GraphSet, adjacency_from_edges
from gntk_bench.sparse import offsets_of, owners_of


def read_text(lines: Iterable[str], source: str, features: str | Sequence[str]) -> GraphSet:
    """Parse `lines`. Errors name `source` and the line."""
    parser = _Parser(lines, source)
    parser.parse()
    offsets = offsets_of(parser.sizes)
    nodes = int(offsets[-1])
    listers = np.repeat(np.arange(nodes, dtype=np.int32), parser.degrees)
    first_node = offsets[owners_of(offsets)].astype(np.int32)
    listed = np.asarray(parser.neighbours) + first_node[listers]

    one_way = adjacency_from_edges(listed, listers, nodes)
    adjacency = one_way.maximum(one_way.T.tocsr())
    loops = int(np.count_nonzero(listed == listers))
    repairs = {
        "self-loops add no weight, since a node is in its own neighbourhood": loops,
        "repeated neighbours count once": len(listed) - loops - one_way.nnz,
        "edges listed at only one end were added at the other": adjacency.nnz - one_way.nnz,
    }
    matrix, vocabulary, notes = encode_features(
        features,
        labels=_as_labels(parser.node_labels),
        degrees=np.diff(adjacency.indptr),
        attributes=np.asarray(parser.attributes).reshape(nodes, -1),
    )
    notes += [f"{count:,} {repair}" for repair, count in repairs.items() if count]
    return GraphSet(matrix, adjacency, offsets, vocabulary, _as_labels(parser.labels), tuple(notes))


def _as_labels(words: list[str]) -> np.ndarray:
    """Numbers where every word is one, so that `1` and `1.0` are one label and 2 precedes 10."""
    distinct, positions = np.unique(words, return_inverse=True)
    try:
        numbers = distinct.astype(np.float64)
    except ValueError:
        return distinct[positions]
    if not (np.abs(numbers) < 2**53).all():
        return distinct[positions]
    return (numbers.astype(np.int64) if (numbers % 1 == 0).all() else numbers)[positions]


class _Parser:
    """Collects the file's columns. Nothing is allocated on the word of a header."""

    def __init__(self, lines: Iterable[str], source: str) -> None:
        split = ((number, line.split()) for number, line in enumerate(lines, start=1))
        self._lines = ((number, words) for number, words in split if words)
        self._source = source
        self._line = 1
        self._attribute_count: int | None = None
        self.sizes: list[int] = []
        self.labels: list[str] = []
        self.node_labels: list[str] = []
        self.degrees: list[int] = []
        self.neighbours = array("i")
        self.attributes = array("d")

    def parse(self) -> None:
        words = self._next("the number of graphs")
        if len(words) != 1:
            raise self._error("expected the number of graphs, alone on the line")
        count = self._count(words[0], "the number of graphs", minimum=1)
        for graph in range(1, count + 1):
            self._graph(f"graph {graph} of {count}")
        if self._advance():
            raise self._error(f"the file goes on after the {count} graphs that it announced")

    def _graph(self, which: str) -> None:
        words = self._next(which)
        if len(words) != 2:
            raise self._error(f"expected `nodes label` to begin {which}; got {len(words)} values")
        size = self._count(words[0], "a graph's number of nodes", minimum=1)
        self.sizes.append(size)
        self.labels.append(words[1])
        expected = f"one of the {size} nodes of {which}"
        for _ in range(size):
            self._node(self._next(expected), size)

    def _node(self, words: list[str], size: int) -> None:
        if len(words) < 2:
            raise self._error("expected `label degree neighbour...`")
        degree = self._count(words[1], "a node's degree", minimum=0)
        if len(words) < 2 + degree:
            raise self._error(f"the degree is {degree}, but {len(words) - 2} neighbours follow")
        try:
            neighbours = array("i", map(int, words[2 : 2 + degree]))
            attributes = [float(word) for word in words[2 + degree :]]
        except (ValueError, OverflowError) as error:
            cause = f"neighbours must be node numbers and attributes numbers ({error})"
            raise self._error(cause) from None
        if neighbours and not 0 <= min(neighbours) <= max(neighbours) < size:
            raise self._error(
                f"a neighbour is out of range: this graph's nodes are 0 to {size - 1}"
            )
        if not all(map(math.isfinite, attributes)):
            raise self._error("an attribute is NaN or infinite")
        if self._attribute_count is None:
            self._attribute_count = len(attributes)
        if len(attributes) != self._attribute_count:
            raise self._error(
                f"{len(attributes)} values follow the {degree} neighbours, "
                f"but the first node has {self._attribute_count} attributes"
            )
        self.node_labels.append(words[0])
        self.degrees.append(degree)
        self.neighbours.extend(neighbours)
        self.attributes.extend(attributes)

    def _advance(self) -> list[str]:
        """The next line that is not blank; no words at the end of the file."""
        self._line, words = next(self._lines, (self._line, []))
        return words

    def _next(self, expected: str) -> list[str]:
        if words := self._advance():
            return words
        raise self._error(f"the file ends where {expected} should be")

    def _count(self, word: str, what: str, minimum: int) -> int:
        if not word.isdecimal() or len(word) > 18 or int(word) < minimum:
            raise self._error(
                f"{what} must be a whole number, at least {minimum}; got {word!r:.40}"
            )
        return int(word)

    def _error(self, cause: str) -> InputError:
        return InputError(f"{self._source}, line {self._line}: {cause}")
