"""Each piece against itself, in batches of plain torch, on any device."""

from itertools import groupby

import numpy as np
import torch
from scipy.sparse import csr_array

from gntk_bench.architecture import Architecture
from gntk_bench.kernels.engine.pieces import Pieces
from gntk_bench.kernels.engine.relu import relu_layer
from gntk_bench.sparse import (
    block_of,
    move_blocks,
    move_rows,
    offsets_of,
    ranges,
    sparse_product,
    to_torch,
)

_CACHED_PAIRS = 2**17


def later_variances(
    pieces: Pieces, arch: Architecture, device: torch.device, pairs: int
) -> np.ndarray:
    """Pad the pieces to a few sizes, and batch those of one size."""
    # A CPU wants little padding and batches that stay in cache; a GPU wants few batches.
    on_cpu = device.type == "cpu"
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

    results = []
    for span, size in batches:
        blocks = [block_of(rule, span, span) for rule in rules]
        results.append(_recurse(inputs[span.start : span.stop], blocks, size, arch, device))
    found = np.empty((arch.blocks - 1, len(classes)))
    found[:, classes] = torch.cat(results, dim=1).cpu().numpy()[:, slots]
    return found


def _recurse(
    inputs: csr_array, rules: list[csr_array], size: int, arch: Architecture, device: torch.device
) -> torch.Tensor:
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
            sigma.mul_(inverse[:, :, None]).mul_(inverse[:, None, :])
            sigma, _ = relu_layer(sigma, arch.relu_share)
            sigma.mul_(std[:, :, None]).mul_(std[:, None, :])
        terms = (_on_rows(matrix, _on_rows(matrix, sigma).mT) for matrix in matrices)
        sigma = sum(terms, next(terms))
        found.append(sigma.diagonal(dim1=1, dim2=2).clamp(min=0).flatten())
    return torch.stack(found)


def _on_rows(matrix: torch.Tensor, batch: torch.Tensor) -> torch.Tensor:
    return sparse_product(matrix, batch.contiguous().flatten(0, 1)).view(batch.shape)
