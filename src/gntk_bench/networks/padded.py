"""A stack's pass in few launches, for a GPU or mixed precision.

Each network's rows are padded to the most that any has. A layer is then one batched product, and
an aggregation one block-diagonal sparse product. Padding counts for no nodes, and nothing reads it.
"""

from collections.abc import Sequence

import numpy as np
import torch
from scipy.sparse import csr_array

from gntk_bench.networks.batches import Operator
from gntk_bench.networks.colour_batches import ColourBatch, ColourBatcher, readout_at, rules_into
from gntk_bench.networks.layout import Layer, Layout
from gntk_bench.networks.loops import NORM_EPS, NORM_MOMENTUM, Rows
from gntk_bench.sparse import offsets_of, ranges, to_torch


class PaddedBatch:
    """Several networks' batches, on the device.

    Attributes:
        features: `[networks, colours, features]`.
        rules, parents, counts: for each block, as in `ColourBatch`.
            `counts` is `[networks, 1, colours]`.
        readouts: `[networks * examples, networks * colours]`, for each depth that is read out.
        real: which of the `networks * examples` outputs are not padding.
    """

    def __init__(
        self, batches: Sequence[ColourBatch], batcher: ColourBatcher, layout: Layout
    ) -> None:
        self._device, self._dtype, self.is_max = batcher.device, batcher.dtype, batcher.is_max
        self.features = self._upload(pad([batch.features for batch in batches]))
        heights = [self.features.shape[1]]
        self.rules, self.parents, self.counts = [], [], []
        for depth in range(1, len(layout.blocks) + 1):
            counts = pad([x.counts[x.starts[depth] : x.starts[depth + 1]] for x in batches])
            parents = pad([x.parents[x.starts[depth] : x.starts[depth + 1]] for x in batches])
            rules, rows = (
                [rules_into(x, depth) for x in batches],
                counts.shape[1] * len(self.is_max),
            )
            self.rules.append(self._diagonal(rules, rows, heights[-1]))
            self.parents.append(parents + heights[-1] * np.arange(len(batches))[:, None])
            self.counts.append(self._upload(counts[:, None]))
            heights.append(counts.shape[1])
        examples = np.array([batch.examples for batch in batches])
        self.readouts = {
            d: self._diagonal([readout_at(x, d) for x in batches], examples.max(), heights[d])
            for d in layout.heads
        }
        self.real = self._upload(ranges(examples.max() * np.arange(len(batches)), examples))

    def _upload(self, array: np.ndarray) -> torch.Tensor:
        return torch.from_numpy(array).to(self._device, non_blocking=True)

    def _diagonal(self, blocks: list[Rows], height: int, width: int) -> Operator:
        """The block-diagonal matrix, with each block padded to `[height, width]`."""
        lengths = pad([np.diff(block.pointers) for block in blocks], height)
        entries = [(block, slice(block.pointers[0], block.pointers[-1])) for block in blocks]
        columns = np.concatenate([block.columns[own] for block, own in entries]).astype(int)
        columns += np.repeat(width * np.arange(len(blocks)), lengths.sum(axis=1))
        values = np.concatenate([block.values[own] for block, own in entries])
        shape = len(blocks) * height, len(blocks) * width
        matrix = csr_array((values, columns, offsets_of(lengths.ravel())), shape)
        transposed = matrix.T.tocsr()
        # A CSR tensor needs each row's columns in order, and transposing back sorts them.
        forms = transposed.T.tocsr(), transposed
        return Operator(*(to_torch(form, self._device, self._dtype) for form in forms))


def pad(arrays: Sequence[np.ndarray], height: int | None = None) -> np.ndarray:
    """`np.stack`, with zeros after the shorter ones."""
    height = max(map(len, arrays)) if height is None else height
    stacked = np.zeros((len(arrays), height, *arrays[0].shape[1:]), dtype=arrays[0].dtype)
    for target, array in zip(stacked, arrays, strict=True):
        target[: len(array)] = array
    return stacked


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
            h = z.relu() if layout.gain == 1 else layout.gain * z.relu()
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
        parts = torch.where(is_max, _maximum(rules.matrix, rows).view(shape), parts)
    if eps is not None:
        own = eps[:, block, None, None] * rows[torch.as_tensor(batch.parents[block]).to(h.device)]
        parts = torch.cat([parts[:, :, :1] + own[:, :, None], parts[:, :, 1:]], dim=2)
    return parts.flatten(2)


def _maximum(matrix: torch.Tensor, dense: torch.Tensor) -> torch.Tensor:
    """The product, with each row's sum replaced by a maximum. An empty row gives zero."""
    sources = matrix.col_indices()
    rows = torch.repeat_interleave(matrix.crow_indices().diff(), output_size=len(sources))
    terms = dense[sources] * matrix.values()[:, None]
    found, index = dense.new_zeros(len(matrix), dense.shape[1]), rows.long()[:, None]
    return found.scatter_reduce(0, index.expand_as(terms), terms, "amax", include_self=False)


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
