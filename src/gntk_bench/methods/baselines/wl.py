"""`method=wl`: the Weisfeiler-Lehman subtree kernel."""

from collections.abc import Sequence

from gntk_bench.errors import require_integer
from gntk_bench.kernels.cache import KernelCache
from gntk_bench.kernels.wl import Subtree
from gntk_bench.methods.cached_kernel import CachedKernel
from gntk_bench.methods.kernel_method import KernelOptions


class WLSubtree(CachedKernel):
    def __init__(
        self,
        heights: Sequence[int],
        kernel_options: KernelOptions,
        cache: KernelCache | None = None,
    ) -> None:
        super().__init__("height", heights, (), kernel_options, cache)
        for height in heights:
            require_integer("method.heights", height, minimum=0)
        self.rounds = max(heights)

    def kernel(self, variant: int) -> Subtree:
        return Subtree(self.values[variant])
