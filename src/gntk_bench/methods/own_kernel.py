"""`method=own_kernel`: any function from graphs to their Gram matrix."""

from collections.abc import Callable
from typing import Any

import torch

from gntk_bench.evaluation.log import RunLog
from gntk_bench.graphs import GraphSet
from gntk_bench.kernels.gram import Gram
from gntk_bench.kernels.own import FunctionKernel
from gntk_bench.methods.kernel_method import KernelMethod, KernelOptions


class OwnKernel(KernelMethod):
    """`kernel(graphs)` gives an array, a tensor or a sparse array. It is not cached."""

    def __init__(self, kernel: Callable[[GraphSet], Any], kernel_options: KernelOptions) -> None:
        super().__init__([{}], kernel_options, torch.device("cpu"), "own code")
        self._kernel = FunctionKernel(kernel)

    def kernel(self, variant: int) -> FunctionKernel:
        return self._kernel

    def compute(self, graphs: GraphSet, log: RunLog) -> Callable[[int], Gram]:
        with log.stage("kernel"):
            gram = self._kernel.gram(graphs)
        return lambda variant: gram
