"""The paper's text format.

The number of graphs; then for each graph a line `nodes label`, and for each of its nodes a line
`label degree neighbour... [attribute...]`. Nodes count from 0 within their graph.
"""

from array import array
from collections.abc import Iterable

import numpy as np

from gntk_bench.conversion.edges import Edges
from gntk_bench.conversion.features import Nodes
from gntk_bench.conversion.raw import RawGraphs
from gntk_bench.conversion.values import as_labels, as_numbers
from gntk_bench.errors import InputError
from gntk_bench.sparse import offsets_of, owners_of

MOST_NODES = 10**7  # in one graph


def read_text(lines: Iterable[str], source: str, decimal: str = "auto") -> RawGraphs:
    """Parse `lines`. Errors name `source` and the line."""
    parser = _Parser(lines, source)
    parser.parse()
    offsets, node_lines, graph_lines = (
        offsets_of(parser.sizes),
        parser.node_lines,
        parser.graph_lines,
    )
    nodes = len(node_lines)
    width = len(parser.attributes) // max(1, nodes)
    listers = np.repeat(np.arange(nodes, dtype=np.int32), parser.degrees)
    first_node = offsets[owners_of(offsets)].astype(np.int32)

    def where(node: int) -> str:
        return f"{source}, line {node_lines[node]}"

    attributes = as_numbers(parser.attributes, lambda position: where(position // width), decimal)
    return RawGraphs(
        source=source,
        sizes=parser.sizes,
        nodes=Nodes.numbered(
            as_labels(parser.node_labels, where), attributes.reshape(nodes, width)
        ),
        edges=Edges(np.asarray(parser.neighbours) + first_node[listers], listers),
        where=lambda graph: f"{source}, line {graph_lines[graph]}",
        labels={"label": parser.labels},
    )


class _Parser:
    """Collects the file's columns. Nothing is allocated on the word of a header."""

    def __init__(self, lines: Iterable[str], source: str) -> None:
        split = (
            (number, line.replace(";", " ").split()) for number, line in enumerate(lines, start=1)
        )
        self._lines = ((number, words) for number, words in split if words)
        self._source = source
        self._line = 1
        self._attribute_count: int | None = None
        self.sizes: list[int] = []
        self.labels: list[str] = []
        self.node_labels: list[str] = []
        self.degrees: list[int] = []
        self.neighbours = array("i")
        self.attributes: list[str] = []
        self.graph_lines: list[int] = []
        self.node_lines = array("q")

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
        size = self._count(words[0], "a graph's number of nodes", minimum=0)
        if size > MOST_NODES:
            raise self._error(f"a graph of {size:,} nodes is over the limit of {MOST_NODES:,}")
        self.sizes.append(size)
        self.graph_lines.append(self._line)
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
        except (ValueError, OverflowError) as error:
            raise self._error(f"neighbours must be node numbers ({error})") from None
        if neighbours and not 0 <= min(neighbours) <= max(neighbours) < size:
            raise self._error(
                f"a neighbour is out of range: this graph's nodes are 0 to {size - 1}"
            )
        attributes = words[2 + degree :]
        if self._attribute_count is None:
            self._attribute_count = len(attributes)
        if len(attributes) != self._attribute_count:
            raise self._error(
                f"{len(attributes)} values follow the {degree} neighbours, "
                f"but the first node has {self._attribute_count} attributes"
            )
        self.node_labels.append(words[0])
        self.node_lines.append(self._line)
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
