"""`method=awl`: anonymous walk embeddings."""

from collections.abc import Sequence

from gntk_bench.errors import InputError, require_integer, require_number
from gntk_bench.kernels.awl import LONGEST_WALK, WalkFrequencies
from gntk_bench.kernels.cache import KernelCache
from gntk_bench.kernels.wrappers import Radial
from gntk_bench.methods.cached_kernel import CachedKernel
from gntk_bench.methods.kernel_method import KernelOptions


class AnonymousWalks(CachedKernel):
    """An RBF kernel on each graph's distribution of anonymous walks of `length` steps."""

    def __init__(
        self,
        length: int,
        samples: int,
        widths: Sequence[float],
        seed: int,
        kernel_options: KernelOptions,
        cache: KernelCache | None = None,
    ) -> None:
        super().__init__("width", widths, (length, samples, seed), kernel_options, cache)
        require_integer("method.length", length)
        require_integer("method.samples", samples)
        if length > LONGEST_WALK:
            raise InputError(f"method.length must be at most {LONGEST_WALK}; got {length}")
        for width in widths:
            require_number("method.widths", width, above=0)
        self._walks = WalkFrequencies(length, samples, seed)

    def kernel(self, variant: int) -> Radial:
        return Radial.gaussian(self._walks, self.values[variant])
