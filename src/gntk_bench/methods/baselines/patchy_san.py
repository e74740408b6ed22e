"""`method=patchy_san`: a convolutional network on ordered neighbourhoods (Niepert et al. 2016)."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any, Self

import numpy as np
import torch
from scipy.sparse.csgraph import dijkstra
from torch import nn

from gntk_bench.errors import require_integer
from gntk_bench.graphs import GraphSet
from gntk_bench.methods.network_method import NetworkMethod
from gntk_bench.networks.blueprint import Batches, Blueprint
from gntk_bench.networks.recipe import Recipe
from gntk_bench.refinement import weisfeiler_lehman

_SPAN = 10  # of the second convolution, and so the fewest fields
_RANKING_ROUNDS = 4


@dataclass(frozen=True)
class FieldConvolution(Blueprint):
    """Once fitted, it takes as many `fields` as the mean graph has nodes, each of `size` nodes."""

    size: int
    fields: int = _SPAN
    ignores = ("edge labels",)

    def fit(self, graphs: GraphSet) -> Self:
        return replace(self, fields=max(round(graphs.sizes.mean()), _SPAN))

    def network(self, graphs: GraphSet, outputs: int, recipe: Recipe) -> nn.Module:
        return nn.Sequential(
            nn.Conv1d(graphs.features.shape[1], 16, self.size, stride=self.size),
            nn.ReLU(),
            nn.Conv1d(16, 8, _SPAN),
            nn.ReLU(),
            nn.Flatten(),
            nn.Linear(8 * (self.fields - _SPAN + 1), 128),
            nn.ReLU(),
            nn.Dropout(recipe.dropout),
            nn.Linear(128, outputs),
        )

    def batcher(self, graphs: GraphSet, device: torch.device, dtype: torch.dtype) -> Batches:
        """A batch is `[graphs, features, fields * size]`."""
        fields = receptive_fields(graphs, self.fields, self.size)
        padded = np.vstack([graphs.features.toarray(), np.zeros(graphs.features.shape[1])])
        features = torch.as_tensor(padded, dtype=dtype, device=device)
        nodes = torch.as_tensor(fields, device=device).flatten(1)
        return lambda which: features[nodes[torch.as_tensor(which, device=device)]].mT


class PatchySAN(NetworkMethod):
    unread = ("width", "batch_norm", "learn_eps")

    def __init__(
        self, field_size: int, rate_factor: float, recipe: Recipe, trainer: Mapping[str, Any]
    ) -> None:
        super().__init__([{}], recipe, trainer, rate_factor)
        require_integer("method.field_size", field_size)
        self._size = field_size

    def blueprint(self, family: int) -> FieldConvolution:
        return FieldConvolution(self._size)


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
