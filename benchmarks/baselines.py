"""The GNTK as a competent user would write it, for section 3.2's architectures with JK."""

import math
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np
import torch
from scipy import sparse

from gntk_bench import Architecture
from gntk_bench.graphs import GraphSet
from gntk_bench.sparse import block_of


class _Batch(NamedTuple):
    members: torch.Tensor
    features: torch.Tensor  # [graphs, nodes, width]
    propagation: torch.Tensor  # [graphs, nodes, nodes]
    stds: list[torch.Tensor]  # [graphs, nodes] for each block


def padded(
    graphs: GraphSet, arch: Architecture, batch_size: int = 8, device: str = "cpu"
) -> torch.Tensor:
    """The baseline: plain torch, size-sorted padded batches, the upper triangle only."""
    (matrix,) = arch.propagation(graphs)
    order = np.argsort(graphs.sizes, kind="stable")
    batches = [
        _pad(graphs, matrix, order[start : start + batch_size], arch, device)
        for start in range(0, len(graphs), batch_size)
    ]
    gram = torch.empty(len(graphs), len(graphs), dtype=torch.float64, device=device)
    for a, b in combinations_with_replacement(batches, 2):
        # [graphs, nodes, graphs', nodes'] makes each aggregation one batched matrix product.
        sigma = theta = torch.einsum("aud,bvd->aubv", a.features, b.features)
        total = theta.sum(dim=(1, 3))
        for block in range(arch.blocks):
            sigma = _aggregate(a.propagation, sigma, b.propagation)
            theta = _aggregate(a.propagation, theta, b.propagation) if block else sigma
            scale = a.stds[block][:, :, None, None] * b.stds[block]
            for _ in range(arch.mlp_layers):
                sigma, slope = _relu(sigma, scale)
                theta = torch.addcmul(sigma, theta, slope)
            total += theta.sum(dim=(1, 3))
        gram[a.members[:, None], b.members] = total
        gram[b.members[:, None], a.members] = total.T
    return gram


def _pad(
    graphs: GraphSet, matrix: sparse.csr_array, members: np.ndarray, arch: Architecture, device: str
) -> _Batch:
    nodes = graphs.sizes[members].max()
    x = np.zeros((len(members), nodes, graphs.features.shape[1]))
    p = np.zeros((len(members), nodes, nodes))
    for row, member in enumerate(members):
        start, stop = graphs.offsets[member : member + 2]
        span = range(start, stop)
        x[row, : len(span)] = graphs.features[start:stop].toarray()
        p[row, : len(span), : len(span)] = block_of(matrix, span, span).toarray()
    features, propagation = torch.as_tensor(x, device=device), torch.as_tensor(p, device=device)
    sigma, stds = features @ features.mT, []
    for _ in range(arch.blocks):
        sigma = propagation @ sigma @ propagation.mT
        std = sigma.diagonal(dim1=1, dim2=2).sqrt().clamp(min=1e-100)  # padding has no variance
        stds.append(std)
        for _ in range(arch.mlp_layers):
            sigma, _ = _relu(sigma, std[:, :, None] * std[:, None, :])
    return _Batch(torch.as_tensor(members, device=device), features, propagation, stds)


def _aggregate(left: torch.Tensor, state: torch.Tensor, right: torch.Tensor) -> torch.Tensor:
    state = torch.einsum("bwv,aubv->aubw", right, state)
    return torch.einsum("atu,aubw->atbw", left, state)


def _relu(sigma: torch.Tensor, scale: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    cosine = (sigma / scale).clamp_(-1, 1)
    slope = 1 - cosine.acos() / math.pi
    return ((1 - cosine * cosine).sqrt_() / math.pi).addcmul_(cosine, slope).mul_(scale), slope


class PerPair:
    """The paper's authors' method: NumPy, and a sparse Kronecker product for each pair."""

    def __init__(self, graphs: GraphSet, arch: Architecture) -> None:
        self._arch = arch
        self._features = [graph.features.toarray() for graph in graphs]
        self._matrices = [arch.propagation(graph)[0] for graph in graphs]
        self._stds: list[list[np.ndarray]] = [[] for _ in range(len(graphs))]
        for graph in range(len(graphs)):
            self(graph, graph)

    def __call__(self, i: int, j: int) -> float:
        both = sparse.kron(self._matrices[i], self._matrices[j], format="coo")
        sigma = theta = self._features[i] @ self._features[j].T
        total = theta.sum()
        for block in range(self._arch.blocks):
            sigma, theta = ((both @ s.ravel()).reshape(s.shape) for s in (sigma, theta))
            if len(self._stds[i]) == block:  # a graph's first pair is with itself
                self._stds[i].append(np.sqrt(sigma.diagonal()))
            scale = np.outer(self._stds[i][block], self._stds[j][block])
            for _ in range(self._arch.mlp_layers):
                cosine = np.clip(sigma / scale, -1, 1)
                slope = 1 - np.arccos(cosine) / math.pi
                sigma = scale * (np.sqrt(1 - cosine**2) / math.pi + cosine * slope)
                theta = theta * slope + sigma
            total += theta.sum()
        return float(total)
