"""Each class's variance in each block, from the recursion on each piece against itself."""

from itertools import groupby

import numpy as np
import torch
from scipy.sparse import csr_array

from gntk_bench.architecture import Architecture
from gntk_bench.errors import InputError
from gntk_bench.kernels.packing import pack
from gntk_bench.kernels.pieces import Pieces
from gntk_bench.kernels.relu import relu_layer
from gntk_bench.sparse import diagonal_block, to_torch

BYTES_PER_PAIR = 6 * 8  # the float64 arrays alive at the peak of `_recurse`
_CACHED_PAIRS = 2**17


def variances(pieces: Pieces, arch: Architecture, device: torch.device, pairs: int) -> np.ndarray:
    """`[blocks, classes]`: the variance just after each aggregation, before any bias.

    A ReLU layer keeps the variance, so these and the bias give every layer's.
    `pairs` bounds the entries of a batch.
    """
    found = np.empty((arch.blocks, pieces.offsets[-1]))
    found[0] = pieces.inputs.power(2).sum(axis=1)
    if arch.blocks > 1:
        found[1:] = _later_blocks(pieces, arch, device, pairs)
    if not np.isfinite(found).all():
        raise InputError("the kernel overflows float64: scale the features, or use fewer blocks")
    return found


def _later_blocks(
    pieces: Pieces, arch: Architecture, device: torch.device, pairs: int
) -> np.ndarray:
    # A CPU wants little padding and batches that stay in cache; a GPU wants few batches.
    on_cpu = device.type == "cpu"
    packing = pack(pieces, _next_multiple_of_8 if on_cpu else _next_power_of_4)
    pairs = min(pairs, _CACHED_PAIRS) if on_cpu else pairs
    inputs = packing.place_rows(pieces.inputs)
    rules = [packing.place_blocks(rule) for rule in pieces.rules]
    batches, start = [], 0
    for size, panels in groupby(np.diff(packing.panel_offsets).tolist()):
        end = start + size * len(list(panels))
        step = size * max(1, pairs // (size * max(size, inputs.shape[1])))
        for first in range(start, end, step):
            stop = min(first + step, end)
            blocks = [diagonal_block(rule, first, stop) for rule in rules]
            batches.append(_recurse(inputs[first:stop], blocks, size, arch, device))
        start = end
    found = np.empty((arch.blocks - 1, pieces.offsets[-1]))
    found[:, packing.classes] = torch.cat(batches, dim=1).cpu().numpy()[:, packing.slots]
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
            sigma = relu_layer(sigma.mul_(inverse[:, :, None]).mul_(inverse[:, None, :]))[0]
            sigma.mul_(std[:, :, None]).mul_(std[:, None, :])
        terms = (_on_rows(matrix, _on_rows(matrix, sigma).mT) for matrix in matrices)
        sigma = sum(terms, next(terms))
        found.append(sigma.diagonal(dim1=1, dim2=2).clamp(min=0).flatten())
    return torch.stack(found)


def _on_rows(matrix: torch.Tensor, batch: torch.Tensor) -> torch.Tensor:
    return (matrix @ batch.contiguous().flatten(0, 1)).view(batch.shape)


def _next_multiple_of_8(size: int) -> int:
    return -(-size // 8) * 8


def _next_power_of_4(size: int) -> int:
    """Up to 1,024. Beyond that one piece fills the device, and padding would break the budget."""
    return next((power for power in (64, 256, 1024) if size <= power), size)
