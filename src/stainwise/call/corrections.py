"""Refitting a marker's odds to the cells that a user labelled."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from stainwise.call.levels import spaced_sample

_PRIOR_SD = np.array([1.3, 0.4, 2.0])  # of the shift, the change in the odds' weight, and the weight of the level
_ANCHORS, _ANCHOR_WEIGHT = 4000, 8.0
_EXCEPTIONS = 0.05
_BOUNDS = [(None, None), (-0.7, None), (0, None)]  # a higher score or level never makes a cell less positive


def refit(odds: np.ndarray, levels: np.ndarray, rows: np.ndarray, positive: np.ndarray) -> np.ndarray:
    """A logistic regression whose prior is to change nothing, so that a few labels nudge and many overrule.

    People label the cells that are wrong. Alone, those labels would teach the opposite of every call. So any label may
    be an exception that says nothing of other cells, and a sample of all cells anchors the present probabilities.
    """
    design = np.column_stack([np.ones_like(odds), odds, (levels - levels.mean()) / (levels.std() + 1e-6)])
    labelled, anchors = design[rows].astype(float), design[spaced_sample(len(odds), _ANCHORS)].astype(float)
    sign, anchored, weight = np.where(positive, 1.0, -1.0), expit(anchors[:, 1]), _ANCHOR_WEIGHT / len(anchors)

    def cost(change: np.ndarray) -> tuple[float, np.ndarray]:
        right = expit(sign * (labelled[:, 1] + labelled @ change))
        likelihood = _EXCEPTIONS + (1 - 2 * _EXCEPTIONS) * right
        moved = anchors[:, 1] + anchors @ change
        value = weight * (np.logaddexp(0, moved) - anchored * moved).sum() - np.log(likelihood).sum()
        slope = weight * anchors.T @ (expit(moved) - anchored)
        slope -= labelled.T @ (sign * (1 - 2 * _EXCEPTIONS) * right * (1 - right) / likelihood)
        return value + ((change / _PRIOR_SD) ** 2).sum() / 2, slope + change / _PRIOR_SD**2

    # Either the network is mostly right or brightness decides: two valleys, and the lower one wins.
    fits = (minimize(cost, start, jac=True, bounds=_BOUNDS) for start in ([0, 0, 0], [-3, -0.7, 3]))
    return odds + design @ min(fits, key=lambda fit: fit.fun).x.astype(np.float32)
