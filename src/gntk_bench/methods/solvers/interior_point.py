"""An SVM's dual by PIQP, whose time, unlike libsvm's, does not grow with C."""

import numpy as np
import piqp

MOST_VARIABLES = 6000  # the time is cubic in them
TUBE = 0.1  # scikit-learn's epsilon


def separate(
    gram: np.ndarray, signs: np.ndarray, bounds: np.ndarray
) -> tuple[np.ndarray, float, bool]:
    """For classes of +1 and -1: the coefficients, the intercept, and whether they converged."""
    multipliers, intercept, solved = _solve(
        gram * signs * signs[:, None], -np.ones(len(gram)), signs, bounds
    )
    return signs * multipliers, intercept, solved


def regress(
    gram: np.ndarray, targets: np.ndarray, bounds: np.ndarray
) -> tuple[np.ndarray, float, bool]:
    """As `separate`, for values. Each sample has a multiplier for either side of the tube."""
    signs = np.repeat([1.0, -1.0], len(gram))
    multipliers, intercept, solved = _solve(
        np.block([[gram, -gram], [-gram, gram]]),
        TUBE - signs * np.tile(targets, 2),
        signs,
        np.tile(bounds, 2),
    )
    above, below = np.split(multipliers, 2)
    return above - below, intercept, solved


def _solve(
    quadratic: np.ndarray, linear: np.ndarray, signs: np.ndarray, bounds: np.ndarray
) -> tuple[np.ndarray, float, bool]:
    """Minimise between zero and `bounds`, with `signs @ x` zero, whose dual is the intercept."""
    solver = piqp.DenseSolver()
    solver.settings.eps_abs, solver.settings.eps_rel = 1e-5, 1e-9  # libsvm stops at 1e-3
    solver.settings.eps_duality_gap_abs, solver.settings.eps_duality_gap_rel = 1e-5, 1e-7
    solver.setup(
        quadratic.T,  # it is symmetric, and PIQP wants Fortran's order
        linear,
        A=np.asfortranarray(signs[None]),
        b=np.zeros(1),
        x_l=np.zeros(len(bounds)),
        x_u=bounds,
    )
    solved = solver.solve() == piqp.PIQP_SOLVED
    return solver.result.x.copy(), float(solver.result.y[0]), solved
