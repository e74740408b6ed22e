"""A subclass of `NetworkMethod` that builds its network and its batches itself."""

from copy import copy
from dataclasses import dataclass, replace
from typing import Any, Self

import torch
from torch import nn

from gntk_bench.graphs import GraphSet
from gntk_bench.networks.blueprint import Batches, Blueprint
from gntk_bench.networks.recipe import Recipe


@dataclass(frozen=True)
class Subclassed(Blueprint):
    """`method` has `network(family, features, outputs)` and `batcher(family, graphs)`.

    They may use its `graphs`, `recipe`, `device` and `dtype`, and `note_unused(graphs, *parts)`.
    """

    method: Any
    family: int
    unread: tuple[str, ...] = ()

    @property
    def ignores(self) -> tuple[str, ...]:  # type: ignore[override]
        return self.unread

    def fit(self, graphs: GraphSet) -> Self:
        unread: list[str] = []
        method = self._with(graphs)
        method.note_unused = lambda _, *parts: unread.extend(parts)
        method.batcher(self.family, graphs)
        return replace(self, method=method, unread=tuple(unread))

    def network(self, graphs: GraphSet, outputs: int, recipe: Recipe) -> nn.Module:
        method = self._with(graphs, recipe=recipe)
        return method.network(self.family, graphs.features.shape[1], outputs)

    def batcher(self, graphs: GraphSet, device: torch.device, dtype: torch.dtype) -> Batches:
        return self._with(graphs, dtype=dtype).batcher(self.family, graphs)

    def _with(self, graphs: GraphSet, **attributes: Any) -> Any:
        method = copy(self.method)
        for name, value in {"graphs": graphs, **attributes}.items():
            setattr(method, name, value)
        return method
