"""Does the twin's empirical NTK converge to the kernel as its width grows?

Normalised kernels on regular graphs hide real bugs, so this compares raw values, at every depth,
on graphs chosen to be irregular.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from scipy.sparse import csr_array

from gntk_bench.architecture import Architecture
from gntk_bench.errors import InputError, require_integer
from gntk_bench.graphs import GraphSet, adjacency_from_edges
from gntk_bench.kernels.gntk import gntk
from gntk_bench.networks.batches import Batcher
from gntk_bench.networks.gnn import GraphNetwork
from gntk_bench.networks.recipe import Recipe
from gntk_bench.networks.twin import empirical_ntk
from gntk_bench.sparse import offsets_of

SLOWEST_SLOPE = -0.3  # the theory's is -0.5
LARGEST_OFFSET = 5.0  # standard errors

_PROBES = [  # (nodes, edges)
    (1, []),  # the input's share under JK is largest here
    (7, [(0, leaf) for leaf in range(1, 7)]),  # a mean and its transpose differ most on a star
    (6, [(0, 1), (0, 2), (1, 2), (2, 3), (3, 4)]),  # a triangle with a tail, and an isolated node
    (3, [(0, 1), (1, 2)]),
]


@dataclass(frozen=True)
class DepthResult:
    """The architecture cut to `blocks` blocks. Errors are relative to sqrt(K(G, G) K(G', G')).

    Attributes:
        errors: for each width, the root mean square error of one twin.
        slope: of the errors against the widths, on logarithmic axes.
        offset: at the largest width, the largest distance of an entry's mean over the seeds from
            the kernel, in standard errors, less what a finite width explains.
    """

    blocks: int
    errors: list[float]
    slope: float
    offset: float

    @property
    def passed(self) -> bool:
        return self.slope <= SLOWEST_SLOPE and self.offset <= LARGEST_OFFSET


def check_convergence(
    arch: Architecture,
    widths: Sequence[int] = (32, 128, 512),
    seeds: int = 32,
    kernel: Callable[..., torch.Tensor] = gntk,
) -> list[DepthResult]:
    """Compare `kernel(graphs, arch=...)` with twins of each width, for each number of blocks."""
    arch.require_kernel()
    for width in widths:
        require_integer("check.widths", width)
    if len(widths) < 2 or list(widths) != sorted(set(widths)):
        raise InputError(f"check.widths must be two or more rising widths; got {list(widths)}")
    require_integer("check.seeds", seeds, minimum=16)
    graphs = probe_graphs()
    results = []
    for blocks in range(1, arch.blocks + 1):
        cut = replace(arch, blocks=blocks)
        exact = kernel(graphs, arch=cut).cpu().numpy()
        norms = np.sqrt(np.abs(exact.diagonal()))
        scale = np.outer(norms, norms).clip(min=1e-12 * norms.max() ** 2 or 1.0)
        gaps = [(_sample(graphs, cut, width, seeds) - exact) / scale for width in widths]
        errors = [float(np.sqrt(np.mean(gap**2))) for gap in gaps]
        slope = np.polyfit(np.log(widths), np.log(np.maximum(errors, 1e-300)), deg=1)[0]
        # A finite twin's mean is itself off by about its depth over its width.
        excess = np.abs(gaps[-1].mean(axis=0)) - blocks * arch.mlp_layers / widths[-1]
        offset = (excess / (gaps[-1].std(axis=0, ddof=1) / np.sqrt(seeds) + 1e-12)).max()
        results.append(DepthResult(blocks, errors, float(slope), max(float(offset), 0.0)))
    return results


def probe_graphs() -> GraphSet:
    offsets = offsets_of([nodes for nodes, _ in _PROBES])
    starts = zip(offsets, _PROBES, strict=False)
    ends = np.array([start + np.array(edge) for start, (_, edges) in starts for edge in edges])
    adjacency = adjacency_from_edges(ends.ravel(), ends[:, ::-1].ravel(), offsets[-1])
    features = np.random.default_rng(0).normal(size=(offsets[-1], 4))
    return GraphSet(csr_array(features), adjacency, offsets)


def _sample(graphs: GraphSet, arch: Architecture, width: int, seeds: int) -> np.ndarray:
    """`[seeds, graphs, graphs]` empirical kernels."""
    batch = Batcher(graphs, arch, torch.device("cpu"), torch.float64)(np.arange(len(graphs)))
    samples = []
    with torch.random.fork_rng([]):
        torch.manual_seed(width)
        for _ in range(seeds):
            twin = GraphNetwork(arch, Recipe(width=width), graphs.features.shape[1], 1, twin=True)
            samples.append(empirical_ntk(twin.double(), batch))
    return torch.stack(samples).numpy()
