"""`method=wl_oa`: the Weisfeiler-Lehman optimal assignment kernel."""

from gntk_bench.kernels.wl import OptimalAssignment
from gntk_bench.methods.baselines.wl import WLSubtree


class WLOptimalAssignment(WLSubtree):
    def kernel(self, variant: int) -> OptimalAssignment:
        return OptimalAssignment(self.values[variant])
