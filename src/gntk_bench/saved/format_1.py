"""Today's records, from the fields that format 1 stores under each name."""

from collections.abc import Callable
from typing import Any

import numpy as np

from gntk_bench.architecture import Architecture
from gntk_bench.graphs import GraphSet
from gntk_bench.kernels.gntk import GNTK
from gntk_bench.kernels.solution import Solution
from gntk_bench.kernels.wrappers import Scaled
from gntk_bench.networks.blueprint import GNN, Twin
from gntk_bench.saved.kernel_models import KernelModel
from gntk_bench.saved.network_model import NetworkModel


def _kernel_model(
    arch: Architecture, support: GraphSet, machine: Solution, scale: float | None, outputs: int
) -> KernelModel:
    """Once a scale is fitted, which scaling gave it does not matter."""
    kernel = Scaled(GNTK(arch), "cosine" if scale is None else "mean_diagonal", scale)
    return KernelModel(kernel=kernel, support=support, solution=machine, outputs=outputs)


def _network_model(arch: Architecture, twin: bool, **fields: Any) -> NetworkModel:
    return NetworkModel(blueprint=Twin(arch) if twin else GNN(arch), **fields)


def _machine(contests: np.ndarray | None, **fields: Any) -> Solution:
    return Solution(pairs=contests, **fields)


BUILDERS: dict[str, Callable[..., Any]] = {
    "KernelModel": _kernel_model,
    "NetworkModel": _network_model,
    "Machine": _machine,
}
