"""Networks' outputs, without gradients and in full precision."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import torch

from gntk_bench.methods.training.lessons import Trained
from gntk_bench.networks.batches import SCORING_BATCH, at_once
from gntk_bench.networks.colour_batches import ColourBatcher
from gntk_bench.networks.lone import LoneNetwork
from gntk_bench.networks.stack import NetworkStack

#: Maps examples' positions to a network's input, on the training device.
AnyBatcher = Callable[[np.ndarray], Any]
Model = NetworkStack | LoneNetwork


class Scorer:
    """Cuts batches of each member's `positions` once, and then runs the model on them at will."""

    def __init__(self, model: Model, positions: Mapping[int, np.ndarray | None]) -> None:
        given = {member: which for member, which in positions.items() if which is not None}
        self._model, self._batches = model, []
        size = at_once(model.batcher) if isinstance(model, LoneNetwork) else SCORING_BATCH
        for start in range(0, max(map(len, given.values()), default=0), size):
            parts = {k: x[start : start + size] for k, x in given.items() if len(x) > start}
            batch = model.batch(list(parts), list(parts.values()))
            self._batches.append((batch, {member: len(part) for member, part in parts.items()}))

    def __call__(self) -> dict[int, np.ndarray]:
        """`[examples, outputs]` in float64, for each member that has any examples."""
        found: dict[int, list[torch.Tensor]] = {}
        training = self._model.training
        self._model.eval()
        with torch.no_grad():
            for batch, sizes in self._batches:
                parts = self._model(batch).cpu().split(list(sizes.values()))
                for member, part in zip(sizes, parts, strict=True):
                    found.setdefault(member, []).append(part)
        self._model.train(training)
        return {member: torch.cat(parts).double().numpy() for member, parts in found.items()}


def predict(trained: Trained, batcher: AnyBatcher, positions: np.ndarray) -> np.ndarray:
    """`[examples, outputs]` scores, through the kind of batcher that the network was trained by."""
    model: Model
    if isinstance(batcher, ColourBatcher):
        model = NetworkStack([trained.network], batcher, [torch.Generator()])
    else:
        model = LoneNetwork(trained.network, batcher)
    model.eval()
    outputs = Scorer(model, {0: positions})().get(0, np.empty((0, trained.watched.shape[-1])))
    return outputs * trained.std + trained.mean
