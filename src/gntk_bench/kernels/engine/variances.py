"""Each class's variance in each block, from the recursion on each piece against itself."""

from itertools import groupby

import numpy as np
import torch
from scipy.sparse import csr_array

from gntk_bench.architecture import Architecture
from gntk_bench.errors import InputError
from gntk_bench.kernels.backends.base import Backend
from gntk_bench.kernels.engine.pieces import Pieces
from gntk_bench.sparse import (
    block_of,
    move_blocks,
    move_rows,
    offsets_of,
    ranges,
    sparse_product,
    to_torch,
)
from gntk_bench.threads import map_in_threads

BYTES_PER_PAIR = 6 * 8  # the float64 arrays alive at the peak of `_recurse`
_CACHED_PAIRS = 2**17


def variances(pieces: Pieces, arch: Architecture, backend: Backend, pairs: int) -> np.ndarray:
    """`[blocks, classes]`: the variance just after each aggregation, before any bias.

    A ReLU layer keeps the variance, so these and the bias give every layer's.
    `pairs` bounds the entries of a batch.
    """
    found = np.empty((arch.blocks, pieces.offsets[-1]))
    found[0] = pieces.inputs.power(2).sum(axis=1)
    if arch.blocks > 1:
        found[1:] = _later_blocks(pieces, arch, backend, pairs)
    if not np.isfinite(found).all():
        raise InputError("the kernel overflows float64: scale the features, or use fewer blocks")
    return found


def _later_blocks(pieces: Pieces, arch: Architecture, backend: Backend, pairs: int) -> np.ndarray:
    """Pad the pieces to a few sizes, and batch those of one size."""
    # A CPU wants little padding and batches that stay in cache; a GPU wants few batches.
    on_cpu = backend.device.type == "cpu"
    ladder = np.arange(4, 1025, 4) if on_cpu else np.array([64, 256, 1024])
    pairs = min(pairs, _CACHED_PAIRS) if on_cpu else pairs
    order = np.argsort(pieces.sizes)
    sizes = pieces.sizes[order]
    padded = np.maximum(sizes, ladder[np.searchsorted(ladder[:-1], sizes)])
    offsets = offsets_of(padded)
    classes, slots = ranges(pieces.offsets[order], sizes), ranges(offsets[:-1], sizes)
    inputs = move_rows(pieces.inputs, classes, slots, offsets[-1])
    rules = [move_blocks(rule, classes, slots, offsets[-1]) for rule in pieces.rules]

    batches, start = [], 0
    for size, alike in groupby(padded.tolist()):
        end = start + size * len(list(alike))
        step = size * max(1, pairs // (size * max(size, inputs.shape[1])))
        batches += [
            (range(first, min(first + step, end)), size) for first in range(start, end, step)
        ]
        start = end

    def recurse(batch: tuple[range, int]) -> torch.Tensor:
        span, size = batch
        blocks = [block_of(rule, span, span) for rule in rules]
        return _recurse(inputs[span.start : span.stop], blocks, size, arch, backend)

    # The largest go first, so that no thread is left alone with one at the end.
    results = list(map_in_threads(recurse, batches[::-1], backend.workers))[::-1]
    found = np.empty((arch.blocks - 1, len(classes)))
    found[:, classes] = torch.cat(results, dim=1).cpu().numpy()[:, slots]
    return found


def _recurse(
    inputs: csr_array, rules: list[csr_array], size: int, arch: Architecture, backend: Backend
) -> torch.Tensor:
    device = backend.device
    features = torch.as_tensor(inputs.toarray(), device=device).view(-1, size, inputs.shape[1])
    matrices = [to_torch(rule, device, torch.float64) for rule in rules]
    sigma = features @ features.mT
    found = []
    for _ in range(arch.blocks - 1):
        for _ in range(arch.mlp_layers):
            if arch.bias_std:
                sigma += arch.bias_std**2
            std = sigma.diagonal(dim1=1, dim2=2).clamp(min=0).sqrt()
            inverse = torch.where(std > 0, 1 / std, 0)
            sigma = backend.relu_sigma(sigma.mul_(inverse[:, :, None]).mul_(inverse[:, None, :]))
            sigma.mul_(std[:, :, None]).mul_(std[:, None, :])
        terms = (_on_rows(matrix, _on_rows(matrix, sigma).mT) for matrix in matrices)
        sigma = sum(terms, next(terms))
        found.append(sigma.diagonal(dim1=1, dim2=2).clamp(min=0).flatten())
    return torch.stack(found)


def _on_rows(matrix: torch.Tensor, batch: torch.Tensor) -> torch.Tensor:
    return sparse_product(matrix, batch.contiguous().flatten(0, 1)).view(batch.shape)
