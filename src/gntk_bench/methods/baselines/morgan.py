"""`method=morgan`: Tanimoto's kernel on Morgan counts."""

from gntk_bench.errors import require_integer
from gntk_bench.kernels.cache import KernelCache
from gntk_bench.kernels.morgan import Tanimoto
from gntk_bench.methods.cached_kernel import CachedKernel
from gntk_bench.methods.kernel_method import KernelOptions


class Morgan(CachedKernel):
    reads_smiles = True

    def __init__(
        self,
        radius: int,
        bits: int,
        kernel_options: KernelOptions,
        cache: KernelCache | None = None,
    ) -> None:
        require_integer("method.radius", radius, minimum=0)
        require_integer("method.bits", bits)
        super().__init__("radius", [radius], [bits], kernel_options, cache)
        self._kernel = Tanimoto(radius, bits)

    def kernel(self, variant: int) -> Tanimoto:
        return self._kernel
