"""A stack's pass in few launches, for a GPU or mixed precision.

A layer is one batched product over padded rows, and an aggregation one sparse product.
"""

from collections.abc import Sequence

import torch

from gntk_bench.networks.gnn import rectify
from gntk_bench.networks.layout import Layer, Layout
from gntk_bench.networks.loops import NORM_EPS, NORM_MOMENTUM
from gntk_bench.networks.padded_batches import PaddedBatch


def padded_pass(
    layout: Layout,
    batch: PaddedBatch,
    flat: torch.Tensor,
    running: torch.Tensor,
    masks: Sequence[torch.Tensor],
    training: bool,
) -> torch.Tensor:
    """The networks' outputs, concatenated.

    Args:
        flat: `[networks, parameters]`.
        running: `[networks, blocks, layers, 2, width]`, batch norm's, which training updates.
        masks: for each head, `[networks, examples, ...]` factors on its input (regression) or its
            output; or none.
    """
    weights, states = layout.tensors(flat), [batch.features]
    for block, layers in enumerate(layout.blocks):
        h = _aggregate(batch, block, states[-1], weights.get("eps"))
        for position, layer in enumerate(layers):
            # Under mixed precision only this product is short: sums over nodes need the range.
            z = torch.bmm(h, weights[layer.weight].mT).to(flat.dtype)
            if layer.scale:
                statistics = running[:, block, position]
                z = _normalise(z, batch.counts[block], weights, layer, statistics, training)
            elif layer.bias:
                z = z.add(weights[layer.bias][:, None], alpha=layout.bias_factor)
            h = rectify(z, layout.negative_slope)
            h = h if layout.gain == 1 else layout.gain * h
        states.append(h)

    terms = []
    with torch.autocast(flat.device.type, enabled=False):
        for number, (depth, (weight, bias, *_)) in enumerate(layout.heads.items()):
            pooled = batch.readouts[depth] @ states[depth].flatten(0, 1)
            pooled = pooled.unflatten(0, (len(flat), -1))
            if masks and layout.outputs == 1:
                pooled = pooled * masks[number]
            term = torch.bmm(pooled, weights[weight].mT)
            if bias:
                term = term + weights[bias][:, None]
            terms.append(term * masks[number] if masks and layout.outputs > 1 else term)
    return torch.stack(terms).sum(dim=0).flatten(0, 1).index_select(0, batch.real)


def _aggregate(
    batch: PaddedBatch, block: int, h: torch.Tensor, eps: torch.Tensor | None
) -> torch.Tensor:
    rules, rows = batch.rules[block], h.flatten(0, 1)
    shape = len(h), -1, len(batch.is_max), h.shape[2]
    with torch.autocast(h.device.type, enabled=False):
        parts = (rules @ rows).view(shape)
    if batch.is_max.any():
        is_max = torch.as_tensor(batch.is_max[:, None], device=h.device)
        parts = torch.where(is_max, rules.maximum(rows).view(shape), parts)
    if eps is not None:
        own = eps[:, block, None, None] * rows[batch.parents[block]]
        parts = torch.cat([parts[:, :, :1] + own[:, :, None], parts[:, :, 1:]], dim=2)
    return parts.flatten(2)


def _normalise(
    z: torch.Tensor,
    counts: torch.Tensor,
    weights: dict[str, torch.Tensor],
    layer: Layer,
    statistics: torch.Tensor,
    training: bool,
) -> torch.Tensor:
    """Batch norm for each network, with a row standing for `counts` nodes."""
    assert layer.scale and layer.shift
    if training:
        nodes = counts.sum(dim=2, keepdim=True)
        shares = counts / nodes
        with torch.autocast(z.device.type, enabled=False):
            mean = torch.bmm(shares, z)
            centred = z - mean
            variance = torch.bmm(shares, centred.square())
        with torch.no_grad():
            unbiased = variance * (nodes / (nodes - 1).clamp(min=1))
            statistics.lerp_(torch.cat([mean, unbiased], dim=1), NORM_MOMENTUM)
    else:
        centred, variance = z - statistics[:, :1], statistics[:, 1:]
    factor = weights[layer.scale][:, None] * (variance + NORM_EPS).rsqrt()
    return torch.addcmul(weights[layer.shift][:, None], centred, factor)
