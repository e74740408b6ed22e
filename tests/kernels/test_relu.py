import numpy as np
import pytest
from numpy.polynomial.polynomial import polyval

from gntk_bench.kernels.engine.relu import (
    CLOSE,
    FITTED_LAYERS,
    angle_coefficients,
    block_coefficients,
)

pytestmark = pytest.mark.skipif(np.finfo(np.longdouble).eps > 1e-18, reason="needs long doubles")
PI = np.arccos(np.longdouble(-1))


@pytest.mark.parametrize("close", [False, True])
@pytest.mark.parametrize(("bits", "tolerance"), [(64, 5e-16), (32, 1e-7)])
def test_the_polynomial_gives_arccos_to_rounding_error(bits, tolerance, close):
    """Its error adds up over the layers, and arccos then magnifies it where nodes look alike."""
    x = np.linspace(CLOSE * close, 1, 2001, dtype=np.longdouble)
    coefficients = np.array(angle_coefficients(bits, close), dtype=np.longdouble)
    found = np.sqrt(1 - x**2) * polyval(1 - x, coefficients)
    assert np.abs(found - np.arccos(x) / PI).max() < tolerance


@pytest.mark.parametrize("layers", FITTED_LAYERS)
@pytest.mark.parametrize("bits", [64, 32])
def test_one_polynomial_gives_a_whole_first_block_to_rounding_error(bits, layers):
    x = sigma = theta = np.linspace(0, 1, 2001, dtype=np.longdouble)
    for _ in range(layers):
        angle = np.arccos(sigma.clip(max=1))
        sigma = (np.sin(angle) + (PI - angle) * np.cos(angle)) / PI
        theta = theta * (1 - angle / PI) + sigma
    for tangent, expected in ((True, theta), (False, sigma)):
        coefficients = np.array(block_coefficients(bits, layers, tangent), dtype=np.longdouble)
        found = polyval(np.sqrt(1 - x) - 0.5, coefficients)
        assert np.abs(found / expected - 1).max() < 2 * np.finfo(f"float{bits}").eps
