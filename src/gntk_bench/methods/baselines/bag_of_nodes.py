"""`method=bag_of_nodes`: a baseline that ignores the edges, after Errica et al. (2020)."""

from collections.abc import Sequence

from gntk_bench.errors import require_number
from gntk_bench.kernels.bag_of_nodes import FeatureSum
from gntk_bench.kernels.cache import KernelCache
from gntk_bench.kernels.wrappers import Radial
from gntk_bench.methods.cached_kernel import CachedKernel
from gntk_bench.methods.kernel_method import KernelOptions


class BagOfNodes(CachedKernel):
    """An RBF kernel on the sum of each graph's node features."""

    def __init__(
        self,
        widths: Sequence[float],
        kernel_options: KernelOptions,
        cache: KernelCache | None = None,
    ) -> None:
        super().__init__("width", widths, (), kernel_options, cache)
        for width in widths:
            require_number("method.widths", width, above=0)

    def kernel(self, variant: int) -> Radial:
        return Radial.gaussian(FeatureSum(), self.values[variant])
