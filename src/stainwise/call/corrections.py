"""Refitting a marker's odds to the cells that a user labelled."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

_PRIOR_SD = np.array([1.5, 0.4, 1.0])  # of the shift, the change in the odds' weight, and the weight of the level


def refit(odds: np.ndarray, levels: np.ndarray, rows: np.ndarray, positive: np.ndarray) -> np.ndarray:
    """A logistic regression whose prior is to change nothing, so that a few labels nudge and many overrule."""
    design = np.column_stack([np.ones_like(odds), odds, (levels - levels.mean()) / (levels.std() + 1e-6)])
    labelled, sign = design[rows].astype(float), np.where(positive, 1.0, -1.0)

    def cost(change: np.ndarray) -> tuple[float, np.ndarray]:
        margin = sign * (odds[rows] + labelled @ change)
        value = np.logaddexp(0, -margin).sum() + ((change / _PRIOR_SD) ** 2).sum() / 2
        return value, change / _PRIOR_SD**2 - labelled.T @ (sign * expit(-margin))

    return odds + design @ minimize(cost, np.zeros(3), jac=True).x.astype(np.float32)
