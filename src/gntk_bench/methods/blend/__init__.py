"""`method=blend`: ridge on each of several kernels, averaged by weights that the data chooses."""

from gntk_bench.methods.blend.method import Blend

__all__ = ["Blend"]
