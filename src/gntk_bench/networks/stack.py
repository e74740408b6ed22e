"""Several networks of one architecture, trained as one model on batches of colours."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import nn
from torch.nn.utils import parameters_to_vector

from gntk_bench.networks.colour_batches import ColourBatch, ColourBatcher
from gntk_bench.networks.gnn import GraphNetwork
from gntk_bench.networks.layout import Layout, running_statistics
from gntk_bench.networks.padded import padded_pass
from gntk_bench.networks.padded_batches import PaddedBatch, pad
from gntk_bench.networks.ragged import PassInputs, Plan, RaggedPasses
from gntk_bench.networks.twin import Centred


@dataclass
class StackBatch:
    """A batch for each of the `members`. A twin's `initial` outputs are kept for the next use."""

    members: list[int]
    parts: list[ColourBatch]
    padded: PaddedBatch | None
    initial: torch.Tensor | None = None


class NetworkStack(nn.Module):
    """Gives each network the outputs, statistics and gradients that it would have alone, on nodes.

    Each has one flat parameter, which gets a gradient only from a batch that it is a member of.

    Args:
        networks: `GraphNetwork`s of the batcher's architecture, or `Centred` ones.
        generators: each network's source of dropout masks, on the CPU.
        pool_scales: for each network, a factor on its pooled states. Its heads' weights are held
            divided by that, so the function is the same and only the optimiser's steps differ.
        padded: use few launches, as a GPU must. Otherwise, on a CPU, no bit of a network's result
            depends on the others.

    Shapes:
        a `StackBatch` to `[all the members' examples, outputs]`.
    """

    statistics: torch.Tensor  # [networks, blocks, layers, 2, width]; no width without batch norm
    initial: torch.Tensor | None  # [networks, parameters], for twins

    def __init__(
        self,
        networks: Sequence[nn.Module],
        batcher: ColourBatcher,
        generators: Sequence[torch.Generator],
        *,
        pool_scales: Sequence[float] | None = None,
        padded: bool = False,
    ) -> None:
        super().__init__()
        self._networks, self._batcher, self._generators = list(networks), batcher, generators
        self._pool_scales = pool_scales or [1.0] * len(networks)
        self._padded = padded or batcher.device.type != "cpu"
        self._batches_tracked = np.zeros(len(networks), dtype=int)
        trainable = [_trainable(network) for network in networks]
        self.layout = Layout(trainable[0])
        fan_in = self.layout.shapes[self.layout.blocks[0][0].weight][1]
        # The compiled loops check no bounds.
        if fan_in != batcher.fan_in or any(network.arch != batcher.arch for network in trainable):
            raise ValueError("the networks and the batcher differ in architecture or in features")
        self._plan = Plan.of(self.layout, batcher.is_max)
        self.weights = nn.ParameterList(map(self._flatten, trainable, self._pool_scales))

        shape = len(networks), *self._plan.layers.shape[:2], 2
        statistics = torch.empty(*shape, 0)
        if running_statistics(trainable[0]):
            rows = [torch.stack(running_statistics(network)) for network in trainable]
            statistics = torch.stack(rows).view(*shape, -1)
        self.register_buffer("statistics", statistics)
        initial = [
            self._flatten(network.initial, scale)
            for network, scale in zip(networks, self._pool_scales, strict=True)
            if isinstance(network, Centred)
        ]
        self.register_buffer("initial", torch.stack(initial) if initial else None)
        self.to(batcher.device, batcher.dtype)

    def batch(self, members: Sequence[int], positions: Sequence[np.ndarray]) -> StackBatch:
        """For each of the networks `members`, the examples at its `positions`."""
        pairs = zip(members, positions, strict=True)
        parts = [self._batcher(which, self._pool_scales[member]) for member, which in pairs]
        padded = PaddedBatch(parts, self._batcher, self.layout) if self._padded else None
        return StackBatch(list(members), parts, padded)

    def forward(self, batch: StackBatch) -> torch.Tensor:
        everyone = list(self.weights.parameters())
        outputs = self._outputs(batch, [everyone[member] for member in batch.members])
        if self.training:
            self._batches_tracked[batch.members] += 1
        if self.initial is None:
            return outputs
        if batch.initial is None:
            # A copy is aligned alike wherever in the stack it was, which some BLASes notice.
            batch.initial = self._outputs(batch, [self.initial[k].clone() for k in batch.members])
        return outputs - batch.initial

    def parameters_of(self, member: int) -> list[nn.Parameter]:
        return [self.weights[member]]

    def state_of(self, member: int) -> list[torch.Tensor]:
        """Views of all that training changes in one network."""
        return [self.weights[member].detach(), self.statistics[member]]

    def network(self, member: int) -> nn.Module:
        """The ordinary network that was given, brought up to date with its weights here."""
        network = self._networks[member].to(self.statistics)
        trainable = _trainable(network)
        with torch.no_grad():
            weights = self.layout.tensors(self.weights[member].clone())
            for head in self.layout.heads.values():
                weights[head.weight] *= self._pool_scales[member]
            for name, parameter in trainable.named_parameters():
                parameter.copy_(weights[name])
            for number, buffer in enumerate(running_statistics(trainable)):
                buffer.copy_(self.statistics[member].flatten(0, 2)[number])
            for buffer in trainable.buffers():
                if not buffer.is_floating_point():
                    buffer += self._batches_tracked[member]
        self._batches_tracked[member] = 0
        return network

    def _flatten(self, network: nn.Module, pool_scale: float) -> torch.Tensor:
        flat = parameters_to_vector(network.parameters()).detach()
        views = self.layout.tensors(flat)
        for head in self.layout.heads.values():
            views[head.weight].div_(pool_scale)
        return flat

    def _outputs(self, batch: StackBatch, weights: Sequence[torch.Tensor]) -> torch.Tensor:
        layout, members, training = self.layout, batch.members, self.training
        masks = [self._masks(k, part) for k, part in zip(members, batch.parts, strict=True)]
        if batch.padded is None:
            statistics = self.statistics.numpy()
            passes = [
                PassInputs(
                    self._plan, part, statistics[member], _joined(own, statistics.dtype), training
                )
                for member, part, own in zip(members, batch.parts, masks, strict=True)
            ]
            return RaggedPasses.apply(passes, *weights)
        device = self.statistics.device
        of_heads = [
            torch.from_numpy(pad(head)).to(device, non_blocking=True)
            for head in zip(*masks, strict=True)
        ]
        index = torch.as_tensor(members).to(device, non_blocking=True)
        running, flat = self.statistics[index], torch.stack(list(weights))
        outputs = padded_pass(layout, batch.padded, flat, running, of_heads, training)
        self.statistics[index] = running
        return outputs

    def _masks(self, member: int, batch: ColourBatch) -> list[np.ndarray]:
        """Each head's dropout factors, drawn as `GraphNetwork` draws them on a CPU."""
        layout, kept = self.layout, 1 - self.layout.dropout
        if not self.training or kept == 1:
            return []

        def draw(*shape: int) -> np.ndarray:
            mask = torch.empty(shape, dtype=self._batcher.dtype)
            return mask.bernoulli_(kept, generator=self._generators[member]).numpy() / kept

        if layout.outputs == 1:
            widths = (layout.shapes[head.weight][1] for head in layout.heads.values())
            return [draw(batch.examples, width) for width in widths]
        return list(draw(len(layout.heads), batch.examples, layout.outputs))


def step_bytes(network: nn.Module, batcher: ColourBatcher, examples: np.ndarray) -> int:
    """A generous estimate of the memory that one more member takes, for a step on `examples`."""
    batch, layout = batcher(examples), Layout(_trainable(network))
    # The weights, their gradient, Adam's two moments, the average, the best, and two copies.
    numbers = batch.features.size + 8 * sum(map(math.prod, layout.shapes.values()))
    for colours, layers in zip(np.diff(batch.starts)[1:], layout.blocks, strict=True):
        shapes = [layout.shapes[layer.weight] for layer in layers]
        numbers += int(colours) * sum(fan_in + 3 * width for width, fan_in in shapes)
    if batcher.is_max.any():  # the padded pass lists every term
        numbers += 2 * len(batch.rules.values) * max(*shapes[-1], batch.features.shape[1])
    return numbers * batcher.dtype.itemsize


def _joined(masks: list[np.ndarray], dtype: np.dtype) -> np.ndarray:
    return np.concatenate(masks, axis=None) if masks else np.empty(0, dtype)


def _trainable(network: nn.Module) -> GraphNetwork:
    found = network.network if isinstance(network, Centred) else network
    assert isinstance(found, GraphNetwork)
    return found
