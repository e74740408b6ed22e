"""`method=nngp`: the covariance of the infinitely wide twin's output before training."""

from gntk_bench.methods.gntk import GNTKMethod


class NNGP(GNTKMethod):
    """The GNTK's recursion, read out from Sigma. It is the kernel of training the heads alone."""

    tangent = False
