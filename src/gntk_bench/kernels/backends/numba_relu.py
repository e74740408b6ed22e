"""The formulas of `engine.relu`, on `Lanes`."""

import math
from typing import Any

import numpy as np

from gntk_bench.kernels.backends import simd
from gntk_bench.kernels.backends.simd import LANES
from gntk_bench.kernels.engine.compiling import inline
from gntk_bench.kernels.engine.relu import CLOSE


@inline
def relu(correlation: Any, used: int, share: float) -> tuple[Any, Any]:
    """Sigma and Sigma-dot in the first `used` lanes. The others are padding, and stay finite."""
    wanted = (1 << min(used, LANES)) - 1
    if simd.lanes_above(correlation, CLOSE) & wanted == wanted:
        gap = simd.gap_to_one(correlation)
        sine = _shared_sine(gap, share)
        slope = 1.0 - sine * simd.close_angle_polynomial(gap)
    else:
        gap = simd.gap_to_one(simd.absolute(correlation))
        sine = _shared_sine(gap, share)
        acute = sine * simd.angle_polynomial(gap)
        slope = simd.where_negative(correlation, (1.0 - share) + acute, 1.0 - acute)
    return sine * (1 / math.pi) + correlation * slope, slope


@inline
def _shared_sine(gap: Any, share: float) -> Any:
    """`share` times the sine. Under the root it is part of a multiply-add, and costs nothing."""
    return simd.sqrt(gap * (2 * share**2 - share**2 * gap))


@inline
def fitted_block(correlation: Any, terms: np.ndarray) -> Any:
    """The polynomial of `block_coefficients`, from an even number of `terms`, highest first."""
    root = simd.sqrt(simd.gap_to_one(correlation)) - 0.5
    square = root * root
    odd, even = square * terms[0] + terms[2], square * terms[1] + terms[3]
    for pair in range(2, len(terms) // 2):
        odd, even = odd * square + terms[2 * pair], even * square + terms[2 * pair + 1]
    return odd * root + even
