"""`method=retgk`: the kernel of random walks' return probabilities."""

from collections.abc import Sequence

from gntk_bench.errors import require_integer, require_number
from gntk_bench.kernels.cache import KernelCache
from gntk_bench.kernels.retgk import MeanEmbedding
from gntk_bench.kernels.wrappers import Radial
from gntk_bench.methods.cached_kernel import CachedKernel
from gntk_bench.methods.kernel_method import KernelOptions


class RetGK(CachedKernel):
    """exp(-(MMD / its median) ^ power), for the MMD between two graphs' nodes."""

    def __init__(
        self,
        steps: int,
        powers: Sequence[float],
        exact_up_to: int,
        random_features: int,
        seed: int,
        kernel_options: KernelOptions,
        cache: KernelCache | None = None,
    ) -> None:
        fixed = steps, exact_up_to, random_features, seed
        super().__init__("power", powers, fixed, kernel_options, cache)
        require_integer("method.steps", steps)
        require_integer("method.exact_up_to", exact_up_to, minimum=0)
        require_integer("method.random_features", random_features)
        for power in powers:
            require_number("method.powers", power, above=0, below=2.001)
        self._embedding = MeanEmbedding(*fixed)

    def kernel(self, variant: int) -> Radial:
        return Radial(self._embedding, power=self.values[variant])
