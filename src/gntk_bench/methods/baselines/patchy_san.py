"""`method=patchy_san`: a convolutional network on ordered neighbourhoods (Niepert et al. 2016)."""

from collections.abc import Callable, Mapping
from itertools import islice
from typing import Any

import numpy as np
import torch
from scipy.sparse.csgraph import dijkstra
from torch import nn

from gntk_bench.errors import require_integer
from gntk_bench.graphs import GraphSet
from gntk_bench.methods.network_method import NetworkMethod
from gntk_bench.networks.recipe import Recipe
from gntk_bench.refinement import weisfeiler_lehman

_SPAN = 10  # of the second convolution, and so the fewest fields
_RANKING_ROUNDS = 4


class PatchySAN(NetworkMethod):
    """Takes as many fields as the mean graph has nodes, each of `field_size` nodes."""

    unread = ("width", "batch_norm", "learn_eps")

    def __init__(
        self, field_size: int, rate_factor: float, recipe: Recipe, trainer: Mapping[str, Any]
    ) -> None:
        super().__init__([{}], recipe, trainer, rate_factor)
        require_integer("method.field_size", field_size)
        self._size = field_size

    def network(self, family: int, features: int, outputs: int) -> nn.Module:
        places = _field_count(self.graphs) - _SPAN + 1
        return nn.Sequential(
            *(nn.Conv1d(features, 16, self._size, stride=self._size), nn.ReLU()),
            *(nn.Conv1d(16, 8, _SPAN), nn.ReLU(), nn.Flatten()),
            *(nn.Linear(8 * places, 128), nn.ReLU(), nn.Dropout(self.recipe.dropout)),
            nn.Linear(128, outputs),
        )

    def batcher(self, family: int, graphs: GraphSet) -> Callable[[np.ndarray], torch.Tensor]:
        """A batch is `[graphs, features, fields * field_size]`."""
        self.note_unused(graphs, "edge labels")
        fields = receptive_fields(graphs, _field_count(graphs), self._size)
        padded = np.vstack([graphs.features.toarray(), np.zeros(graphs.features.shape[1])])
        features = torch.as_tensor(padded, dtype=self.dtype, device=self.device)
        nodes = torch.as_tensor(fields, device=self.device).flatten(1)
        return lambda which: features[nodes[torch.as_tensor(which, device=self.device)]].mT


def receptive_fields(graphs: GraphSet, count: int, size: int) -> np.ndarray:
    """`[graphs, count, size]` nodes, with -1 for padding.

    The fields are those of the best-ranked nodes. Each lists nodes by distance, and then by rank.
    """
    fields = np.full((len(graphs), count, size), -1)
    # lexsort's last key leads: degree, then the neighbours' degrees, then ever finer colours.
    degrees = np.diff(graphs.adjacency.indptr)
    colours = list(islice(weisfeiler_lehman(graphs), _RANKING_ROUNDS))
    order = np.lexsort([*colours[::-1], -(graphs.adjacency @ degrees), -degrees])
    ranks = np.argsort(order)
    for field, graph, first in zip(fields, graphs, graphs.offsets, strict=False):
        ranked = np.argsort(ranks[first : first + graph.offsets[-1]])
        hops = dijkstra(abs(graph.adjacency), indices=ranked[:count], unweighted=True)[:, ranked]
        nearest = np.argsort(hops, axis=1, kind="stable")[:, :size]
        reached = np.isfinite(np.take_along_axis(hops, nearest, axis=1))
        field[: len(hops), : nearest.shape[1]] = np.where(reached, first + ranked[nearest], -1)
    return fields


def _field_count(graphs: GraphSet) -> int:
    return max(round(graphs.sizes.mean()), _SPAN)
