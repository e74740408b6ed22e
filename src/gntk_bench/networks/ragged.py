"""A stack's pass on a CPU: each network on its own rows, in compiled code, on one thread.

No shape or order of addition depends on the other networks, so neither does any bit of a network's
result. The backward pass is written out: at these sizes, calling torch for each layer costs more
than the arithmetic does. `of_x` is the gradient of x.
"""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import scipy.linalg  # noqa: F401  # numba multiplies with SciPy's BLAS, which `_blas` must find
import torch
from numba.typed import List
from numpy import ndarray
from threadpoolctl import ThreadpoolController

from gntk_bench.networks import loops
from gntk_bench.networks.colour_batches import ColourBatch
from gntk_bench.networks.layout import Layer, Layout
from gntk_bench.networks.loops import Rows, compiled, inner
from gntk_bench.threads import map_in_threads

_WEIGHT, _BIAS, _SCALE, _SHIFT = range(len(Layer._fields))


class Plan(NamedTuple):
    """A `Layout` in numbers. A parameter is its start and stop, which are equal if it is absent."""

    layers: ndarray  # [blocks, layers, Layer's fields, 2]
    heads: ndarray  # [depths, Layer's fields, 2]
    eps: ndarray  # [2]
    is_max: ndarray  # [rules]
    outputs: int
    gain: float
    bias_factor: float
    negative_slope: float

    @classmethod
    def of(cls, layout: Layout, is_max: ndarray) -> "Plan":
        def places(names: Sequence[str | None]) -> list[tuple[int, int]]:
            return [layout.places.get(name or "", (0, 0)) for name in names]

        depths = range(len(layout.blocks) + 1)
        return cls(
            layers=np.array([[places(layer) for layer in block] for block in layout.blocks]),
            heads=np.array([places(layout.heads.get(d, Layer("", None))) for d in depths]),
            eps=np.array(places(["eps"])[0]),
            is_max=is_max,
            outputs=layout.outputs,
            gain=float(layout.gain),
            bias_factor=float(layout.bias_factor),
            negative_slope=float(layout.negative_slope),
        )


class PassInputs(NamedTuple):
    """All that one network's pass takes, but for its weights."""

    plan: Plan
    batch: ColourBatch
    running: ndarray  # [blocks, layers, 2, width]: batch norm's statistics, which training updates
    masks: ndarray  # dropout's factors, flat, head after head; empty if there is none
    training: bool


class RaggedPasses(torch.autograd.Function):
    """From each network's `PassInputs` and its `[parameters]` to all their outputs, joined."""

    @staticmethod
    def forward(context: Any, passes: list[PassInputs], *weights: torch.Tensor) -> torch.Tensor:
        flats = [flat.detach().numpy() for flat in weights]
        outputs, states, tapes = zip(*_each(_forward, passes, flats), strict=True)
        context.saved = passes, flats, states, tapes
        return torch.from_numpy(np.concatenate(outputs))

    @staticmethod
    def backward(context: Any, gradient: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
        saved, context.saved = context.saved, None
        ends = np.cumsum([one.batch.examples for one in saved[0]])
        of_outputs = np.split(gradient.contiguous().numpy(), ends[:-1])
        return None, *map(torch.from_numpy, _each(_backward, *saved, of_outputs))


def _each(function: Callable[..., Any], *columns: Sequence[Any]) -> list[Any]:
    """`map`. The cores are shared out among the networks, whose products are too small to split."""
    rows = list(zip(*columns, strict=True))
    with _blas().limit(limits=1):
        workers = min(torch.get_num_threads(), len(rows))
        return list(map_in_threads(lambda row: function(*row), rows, workers))


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


@compiled
def _forward(one: PassInputs, flat: ndarray) -> tuple[ndarray, List, List]:
    """The outputs; and, for `_backward`, each depth's state and a tape of what else it needs."""
    plan, batch = one.plan, one.batch
    h, eps = batch.features, _vector(flat, plan.eps)
    states, tape, slope = List(), List(), flat.dtype.type(plan.negative_slope)
    states.append(h)
    for block in range(len(plan.layers)):
        first, stop = batch.starts[block + 1], batch.starts[block + 2]
        parts = loops.aggregate(_rules_into(batch, block + 1), plan.is_max, h)
        parts = parts.reshape(stop - first, len(plan.is_max) * h.shape[1])
        if len(eps):
            for row, parent in enumerate(batch.parents[first:stop]):
                for j in range(h.shape[1]):
                    parts[row, j] += eps[block] * h[parent, j]
        h = parts
        for position in range(plan.layers.shape[1]):
            layer = plan.layers[block, position]
            scale, shift = _vector(flat, layer[_SCALE]), _vector(flat, layer[_SHIFT])
            tape.append(h)
            h = z = np.dot(h, _matrix(flat, layer[_WEIGHT], h.shape[1]).T)
            if len(scale):
                h, running = np.empty(z.shape, z.dtype), one.running[block, position]
                counts = batch.counts[first:stop]
                inverse_std = loops.normalise(
                    z, counts, scale, shift, running, one.training, slope, h
                )
                tape.append(z)
                tape.append(inverse_std.reshape(1, len(scale)))
            else:
                loops.rectify(h, _vector(flat, layer[_BIAS]), plan.bias_factor, plan.gain, slope)
            tape.append(h)
        states.append(h)
    return _read_out(one, flat, states, tape), states, tape


@inner
def _read_out(one: PassInputs, flat: ndarray, states: List, tape: List) -> ndarray:
    plan, masks = one.plan, one.masks
    outputs, sums = np.zeros((one.batch.examples, plan.outputs), flat.dtype), np.zeros(1, np.bool_)
    for depth in range(len(plan.heads)):
        h, head = states[depth], plan.heads[depth]
        weight = _matrix(flat, head[_WEIGHT], h.shape[1])
        if not len(weight):
            continue
        pooled = loops.aggregate(_readout_at(one.batch, depth), sums, h)
        if len(masks) and plan.outputs == 1:
            loops.drop(pooled, masks)
            masks = masks[pooled.size :]
        term = loops.head(pooled, weight, _vector(flat, head[_BIAS]))
        if len(masks) and plan.outputs > 1:
            loops.drop(term, masks)
            masks = masks[term.size :]
        for row in range(len(term)):
            for k in range(plan.outputs):
                outputs[row, k] += term[row, k]
        tape.append(pooled)
    return outputs


@compiled
def _backward(
    one: PassInputs, flat: ndarray, states: List, tape: List, of_outputs: ndarray
) -> ndarray:
    """The gradient of `flat`. Takes the tape apart from its end."""
    plan, batch = one.plan, one.batch
    of_flat = np.zeros(len(flat), flat.dtype)
    eps, of_eps = _vector(flat, plan.eps), _vector(of_flat, plan.eps)
    of_states, slope = List(), flat.dtype.type(plan.negative_slope)
    for h in states:
        of_states.append(np.zeros(h.shape, h.dtype))
    _read_out_backward(one, flat, states, tape, of_outputs, of_flat, of_states)

    for block in range(len(plan.layers) - 1, -1, -1):
        first, stop = batch.starts[block + 1], batch.starts[block + 2]
        gradient = of_states[block + 1]
        for position in range(plan.layers.shape[1] - 1, -1, -1):
            layer, out = plan.layers[block, position], tape.pop()
            scale = _vector(flat, layer[_SCALE])
            if len(scale):
                inverse_std, z, counts = tape.pop()[0], tape.pop(), batch.counts[first:stop]
                of_scale, of_shift = (
                    _vector(of_flat, layer[_SCALE]),
                    _vector(of_flat, layer[_SHIFT]),
                )
                loops.normalise_backward(
                    gradient, z, out, counts, scale, inverse_std, slope, of_scale, of_shift
                )
            else:
                of_bias = _vector(of_flat, layer[_BIAS])
                loops.rectify_backward(gradient, out, plan.bias_factor, plan.gain, slope, of_bias)
            h = tape.pop()
            np.dot(gradient.T, h, _matrix(of_flat, layer[_WEIGHT], h.shape[1]))
            if block or position or len(eps):  # the features need no gradient
                gradient = np.dot(gradient, _matrix(flat, layer[_WEIGHT], h.shape[1]))

        h, of_h = states[block], of_states[block]
        if len(eps):
            for row, parent in enumerate(batch.parents[first:stop]):
                for j in range(h.shape[1]):
                    of_eps[block] += gradient[row, j] * h[parent, j]
                    of_h[parent, j] += gradient[row, j] * eps[block]
        if block:
            of_parts = gradient.reshape(len(gradient) * len(plan.is_max), h.shape[1])
            loops.aggregate_backward(_rules_into(batch, block + 1), plan.is_max, h, of_parts, of_h)
    return of_flat


@inner
def _read_out_backward(
    one: PassInputs,
    flat: ndarray,
    states: List,
    tape: List,
    of_outputs: ndarray,
    of_flat: ndarray,
    of_states: List,
) -> None:
    plan, masks, sums = one.plan, one.masks, np.zeros(1, np.bool_)
    for depth in range(len(plan.heads) - 1, -1, -1):
        h, head = states[depth], plan.heads[depth]
        weight = _matrix(flat, head[_WEIGHT], h.shape[1])
        if not len(weight):
            continue
        pooled, of_term = tape.pop(), of_outputs.copy()
        if len(masks) and plan.outputs > 1:
            loops.drop(of_term, masks[-of_term.size :])
            masks = masks[: -of_term.size]
        of_weight = _matrix(of_flat, head[_WEIGHT], h.shape[1])
        of_bias = _vector(of_flat, head[_BIAS])
        of_pooled = loops.head_backward(of_term, pooled, weight, of_weight, of_bias)
        if len(masks) and plan.outputs == 1:
            loops.drop(of_pooled, masks[-pooled.size :])
            masks = masks[: -pooled.size]
        if depth:
            readout = _readout_at(one.batch, depth)
            loops.aggregate_backward(readout, sums, h, of_pooled, of_states[depth])


@inner
def _vector(flat: ndarray, place: ndarray) -> ndarray:
    return flat[place[0] : place[1]]


@inner
def _matrix(flat: ndarray, place: ndarray, columns: int) -> ndarray:
    return _vector(flat, place).reshape((place[1] - place[0]) // columns, columns)


@inner
def _rules_into(batch: ColourBatch, depth: int) -> Rows:
    """The rows of `batch.rules` that belong to the colours at `depth`."""
    pointers, columns, values = batch.rules
    run = (len(pointers) - 1) // len(batch.counts)
    first, stop = batch.starts[depth] * run, batch.starts[depth + 1] * run
    return Rows(pointers[first : stop + 1], columns, values)


@inner
def _readout_at(batch: ColourBatch, depth: int) -> Rows:
    pointers, columns, values = batch.readouts
    return Rows(
        pointers[depth * batch.examples : (depth + 1) * batch.examples + 1], columns, values
    )
