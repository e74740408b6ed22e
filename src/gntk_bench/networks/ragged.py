"""A stack's pass on a CPU: one network after another, each on its own rows.

No shape, alignment or order of addition depends on the other networks, so neither does any bit of
a network's result. The backward pass is written out, since at these sizes autograd's bookkeeping
costs more than the arithmetic.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from gntk_bench.networks import loops
from gntk_bench.networks.colour_batches import ColourBatch, Level
from gntk_bench.networks.layout import Layer, Layout

_SUMS = np.array([False])


class Pass:
    """One network on one batch: `forward`, and then perhaps `backward`.

    Args:
        is_max: for each rule's matrix, whether it takes maxima.
        running: `[layers, 2, width]`, batch norm's statistics. Training updates them.
        masks: for each head, the factors on its input (regression) or its output; or none.
    """

    def __init__(
        self,
        layout: Layout,
        is_max: np.ndarray,
        batch: ColourBatch,
        running: torch.Tensor,
        masks: Sequence[torch.Tensor],
        training: bool,
    ) -> None:
        self._layout, self._is_max, self._batch = layout, is_max, batch
        self._running, self._training = running.numpy(), training
        self._dtype = running.dtype
        masked = dict(zip(layout.heads, (mask.numpy() for mask in masks), strict=False))
        self._input_masks, self._output_masks = (masked, {}) if layout.outputs == 1 else ({}, masked)
        self._states = [batch.features]
        self._pooled: dict[int, np.ndarray] = {}
        self._saved: list[tuple[np.ndarray, ...]] = []

    def forward(self, weights: torch.Tensor) -> torch.Tensor:
        """`[parameters]` to `[examples, outputs]`."""
        self._flat, self._weights = weights, self._layout.arrays(weights)
        for block, level in enumerate(self._batch.levels):
            h = self._aggregate(block, level)
            for layer in self._layout.blocks[block]:
                h = self._layer(layer, h, level.counts)
            self._states.append(h)
        return torch.as_tensor(sum(map(self._head, self._layout.heads)))

    def backward(self, output_gradient: torch.Tensor) -> torch.Tensor:
        """`[examples, outputs]` to `[parameters]`."""
        flat = torch.zeros_like(self._flat)
        self._gradients = self._layout.arrays(flat)
        of_outputs = output_gradient.numpy()
        gradient = self._empty(*self._states[-1].shape)
        gradient.fill(0)
        for block, level in reversed(list(enumerate(self._batch.levels))):
            gradient = self._head_backward(block + 1, of_outputs, gradient)
            for layer in reversed(self._layout.blocks[block]):
                self._layer_backward(layer, gradient, level.counts)
                if layer.number or "eps" in self._weights:  # the features need no gradient
                    gradient = self._multiply(gradient, self._weights[layer.weight])
            gradient = self._aggregate_backward(block, level, gradient)
        self._head_backward(0, of_outputs, gradient)
        return flat

    def _aggregate(self, block: int, level: Level) -> np.ndarray:
        h, colours = self._states[block], len(level.counts)
        parts = self._empty(colours * len(self._is_max), h.shape[1])
        loops.aggregate(*level.rules, self._is_max, h, parts)
        parts = parts.reshape(colours, -1)
        if "eps" in self._weights:
            parts[:, : h.shape[1]] += self._weights["eps"][block] * h[level.parents]
        return parts

    def _aggregate_backward(self, block: int, level: Level, gradient: np.ndarray) -> np.ndarray:
        h = self._states[block]
        found, width = self._empty(*h.shape), h.shape[1]
        found.fill(0)
        if "eps" in self._weights:
            own = gradient[:, :width]
            self._gradients["eps"][block] = (own * h[level.parents]).sum()
            np.add.at(found, level.parents, self._weights["eps"][block] * own)
        if block:
            parts = gradient.reshape(-1, width)
            loops.aggregate_backward(*level.rules, self._is_max, h, parts, found)
        return found

    def _layer(self, layer: Layer, h: np.ndarray, counts: np.ndarray) -> np.ndarray:
        weights = self._weights
        z = self._multiply(h, weights[layer.weight].T)
        if layer.scale and layer.shift:
            out, scale = self._empty(*z.shape), weights[layer.scale]
            running = self._running[layer.number]
            inverse_std = loops.normalise(
                z, counts, scale, weights[layer.shift], running, self._training, out
            )
            self._saved.append((h, out, z, scale * inverse_std))
            return out
        bias = weights[layer.bias] if layer.bias else np.zeros(z.shape[1], z.dtype)
        loops.rectify(z, self._layout.bias_factor * bias, self._layout.gain)
        self._saved.append((h, z))
        return z

    def _layer_backward(self, layer: Layer, gradient: np.ndarray, counts: np.ndarray) -> None:
        """Leaves in `gradient` that of the product with the weights."""
        (h, out, *of_norm), gradients = self._saved.pop(), self._gradients
        if layer.scale and layer.shift:
            standardised, factor = of_norm
            of_scale, of_shift = gradients[layer.scale], gradients[layer.shift]
            loops.normalise_backward(
                gradient, standardised, out, counts, factor, of_scale, of_shift
            )
        else:
            loops.rectify_backward(gradient, out, self._layout.gain)
            if layer.bias:
                gradients[layer.bias][:] = self._layout.bias_factor * gradient.sum(axis=0)
        self._multiply(gradient.T, h, out=gradients[layer.weight])

    def _head(self, depth: int) -> np.ndarray:
        (weight, bias), h = self._layout.heads[depth], self._states[depth]
        pooled = self._pooled[depth] = self._empty(self._batch.examples, h.shape[1])
        loops.aggregate(*self._batch.readouts[depth], _SUMS, h, pooled)
        if self._input_masks:
            pooled *= self._input_masks[depth]
        term = self._multiply(pooled, self._weights[weight].T)
        if bias:
            term += self._weights[bias]
        return term * self._output_masks[depth] if self._output_masks else term

    def _head_backward(self, depth: int, of_outputs: np.ndarray, of_h: np.ndarray) -> np.ndarray:
        """`of_h`, the gradient of the state at `depth`, with that of any head there added."""
        if depth not in self._layout.heads:
            return of_h
        weight, bias = self._layout.heads[depth]
        of_term = self._empty(*of_outputs.shape)
        np.multiply(of_outputs, self._output_masks.get(depth, 1), out=of_term)
        self._multiply(of_term.T, self._pooled[depth], out=self._gradients[weight])
        if bias:
            of_term.sum(axis=0, out=self._gradients[bias])
        if depth:
            of_pooled = self._multiply(of_term, self._weights[weight])
            if self._input_masks:
                of_pooled *= self._input_masks[depth]
            readout = self._batch.readouts[depth]
            loops.aggregate_backward(*readout, _SUMS, self._states[depth], of_pooled, of_h)
        return of_h

    def _empty(self, rows: int, width: int) -> np.ndarray:
        """Torch aligns every array alike. NumPy does not, and a product's bits can depend on it."""
        return torch.empty(rows, width, dtype=self._dtype).numpy()

    @staticmethod
    def _multiply(left: np.ndarray, right: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
        """By torch, so that the product keeps to torch's threads."""
        target = None if out is None else torch.from_numpy(out)
        return torch.mm(torch.from_numpy(left), torch.from_numpy(right), out=target).numpy()


class RaggedPasses(torch.autograd.Function):
    """From each network's pass and its `[parameters]` to all their outputs, concatenated."""

    @staticmethod
    def forward(context: Any, passes: list[Pass], *weights: torch.Tensor) -> torch.Tensor:
        with np.errstate(all="ignore"):  # a network may diverge
            outputs = [one.forward(flat) for one, flat in zip(passes, weights, strict=True)]
        context.passes, context.sizes = passes, [len(part) for part in outputs]
        return torch.cat(outputs)

    @staticmethod
    def backward(context: Any, gradient: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
        parts = zip(context.passes, gradient.split(context.sizes), strict=True)
        del context.passes
        with np.errstate(all="ignore"):
            return None, *[one.backward(part) for one, part in parts]
