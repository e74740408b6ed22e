"""What a ReLU layer does to a correlation (Du et al., equations 1 and 2).

For unit variances and an angle t = arccos(rho):

    Sigma-dot = 1 - t / pi        Sigma = sin(t) / pi + rho Sigma-dot
"""

import math

import numpy as np
import torch
from numpy.polynomial import Chebyshev, Polynomial
from numpy.polynomial.chebyshev import chebpts1


def rounding_gap(bits: int) -> float:
    """A correlation this close to 1 or -1 is taken as exactly that.

    arccos turns an error of 1e-16 at 1 into one of 1e-8. Nodes that look alike meet there all the
    time, and without this their kernel would depend on the order of a sum.
    """
    return 16 * float(np.finfo(f"float{bits}").eps)


def angle_coefficients(bits: int) -> tuple[float, ...]:
    """The polynomial p, lowest power first, with arccos(x) / pi = sqrt(1 - x) p(sqrt(1 + x)).

    It holds to rounding error on [0, 1] and, unlike a library's arccos, it vectorises. The sine
    needs both roots anyway, and a polynomial in x itself would need degree 17 in place of 10.
    """

    def ratio(root: np.ndarray) -> np.ndarray:
        half_sine = np.sqrt(1 - root**2 / 2)
        return np.arcsin(half_sine) / half_sine * math.sqrt(2) / math.pi

    points = 1 + (math.sqrt(2) - 1) * (chebpts1(2000) + 1) / 2
    fit = Polynomial([0.0])
    for _ in range(2):  # the second round fits the first's rounding, which layers would add up
        residual = Chebyshev.fit(points, ratio(points) - fit(points), deg={64: 10, 32: 4}[bits])
        fit += residual.convert(kind=Polynomial)
    return tuple(map(float, fit.coef))


def relu_layer(correlation: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """Return Sigma and Sigma-dot. Overwrites `correlation`, to spare memory traffic."""
    nearly_one = 1 - rounding_gap(torch.finfo(correlation.dtype).bits)
    torch.threshold_(correlation, -nearly_one, -1.0)
    opposite = torch.threshold_(correlation.neg_(), -nearly_one, -1.0)
    supplement = opposite.acos()  # pi - t
    sine = torch.addcmul(opposite.new_ones(()), opposite, opposite, value=-1).sqrt_()
    sigma = sine.addcmul_(opposite, supplement, value=-1).mul_(1 / math.pi)
    return sigma, supplement.mul_(1 / math.pi)
