import numpy as np
import pytest

from gntk_bench.kernels.engine.relu import angle_coefficients


@pytest.mark.skipif(np.finfo(np.longdouble).eps > 1e-18, reason="needs extended precision")
@pytest.mark.parametrize(("bits", "tolerance"), [(64, 5e-16), (32, 1e-7)])
def test_the_polynomial_gives_arccos_to_rounding_error(bits, tolerance):
    """Its error adds up over the layers, and arccos then magnifies it where nodes look alike."""
    x = np.linspace(0, 1, 2001, dtype=np.longdouble)
    coefficients = np.array(angle_coefficients(bits), dtype=np.longdouble)
    found = np.sqrt(1 - x) * np.polynomial.polynomial.polyval(np.sqrt(1 + x), coefficients)
    assert np.abs(found - np.arccos(x) / np.arccos(np.longdouble(-1))).max() < tolerance
