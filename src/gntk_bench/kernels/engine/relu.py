"""What a ReLU layer does to a correlation (Du et al., equations 1 and 2).

For unit variances and an angle t = arccos(rho):

    Sigma-dot = 1 - t / pi        Sigma = sin(t) / pi + rho Sigma-dot

A leaky ReLU of slope a, scaled by sqrt(2 / (1 + a^2)), keeps the variance too. It gives a share
(1 - a)^2 / (1 + a^2) of these, and for the rest a linear layer's 1 and rho. That is the same as
multiplying t and sin(t) by the share.

A library's arccos does not vectorise, so the compiled back ends use the polynomials here. Each
holds to rounding error, and has its lowest power first.
"""

import math
from functools import cache

import numpy as np
import torch
from numpy.polynomial import Chebyshev, Polynomial
from numpy.polynomial.chebyshev import chebpts1

#: Layers draw correlations towards 1, and above this one half the terms are enough.
CLOSE = 0.65
#: The depths at which `block_coefficients` is both exact and quicker than layer after layer.
FITTED_LAYERS = (2, 3)

_UNIT_POINTS = (chebpts1(2000) + 1) / 2


def rounding_gap(bits: int) -> float:
    """A correlation this close to 1 or -1 is taken as exactly that.

    arccos turns an error of 1e-16 at 1 into one of 1e-8. Nodes that look alike meet there all the
    time, and without this their kernel would depend on the order of a sum.
    """
    return 16 * float(np.finfo(f"float{bits}").eps)


@cache
def angle_coefficients(bits: int, close: bool = False) -> tuple[float, ...]:
    """The polynomial p with arccos(x) / pi = sqrt(1 - x^2) p(1 - x), from 0 or `CLOSE` up to 1.

    Its one root is the sine, which Sigma needs anyway.
    """
    gaps = _UNIT_POINTS * (1 - CLOSE if close else 1)
    degree = ({64: 10, 32: 4} if close else {64: 18, 32: 8})[bits]
    sines = np.sqrt(gaps * (2 - gaps))
    return _fit(gaps, _angle(gaps) / math.pi / sines, degree, weights=sines)


@cache
def block_coefficients(bits: int, layers: int, tangent: bool) -> tuple[float, ...]:
    """The polynomial in sqrt(1 - x) - 1/2 that gives Theta, or Sigma, after the first block.

    Theta starts equal to Sigma, so without a bias both depend on the correlation x >= 0 alone.
    """
    gaps = _UNIT_POINTS**2
    theta = 1 - gaps
    for _ in range(layers):
        angles = _angle(gaps)
        gaps = gaps - (np.sin(angles) - angles * np.cos(angles)) / math.pi
        theta = theta * (1 - angles / math.pi) + (1 - gaps)
    return _fit(_UNIT_POINTS - 0.5, theta if tangent else 1 - gaps, {64: 25, 32: 9}[bits])


def _angle(gaps: np.ndarray) -> np.ndarray:
    """arccos(1 - gaps), without its loss of digits near zero."""
    return 2 * np.arcsin(np.sqrt(gaps / 2))


def _fit(
    points: np.ndarray, values: np.ndarray, degree: int, weights: np.ndarray | None = None
) -> tuple[float, ...]:
    fit = Polynomial([0.0])
    for _ in range(2):  # the second round fits the first's rounding, which layers would add up
        residual = Chebyshev.fit(points, values - fit(points), degree, w=weights)
        fit += residual.convert(kind=Polynomial)
    return tuple(map(float, fit.coef))


def relu_layer(correlation: torch.Tensor, share: float) -> tuple[torch.Tensor, torch.Tensor]:
    """Return Sigma and Sigma-dot. Overwrites `correlation`, to spare memory traffic."""
    nearly_one = 1 - rounding_gap(torch.finfo(correlation.dtype).bits)
    torch.threshold_(correlation, -nearly_one, -1.0)
    opposite = torch.threshold_(correlation.neg_(), -nearly_one, -1.0)
    supplement = opposite.acos()  # pi - t
    sine = torch.addcmul(opposite.new_ones(()), opposite, opposite, value=-1).sqrt_()
    if share != 1:
        sine.mul_(share)
        supplement.mul_(share).add_((1 - share) * math.pi)
    sigma = sine.addcmul_(opposite, supplement, value=-1).mul_(1 / math.pi)
    return sigma, supplement.mul_(1 / math.pi)
