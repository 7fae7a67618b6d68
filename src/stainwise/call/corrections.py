"""Refitting a marker's odds to the cells that a user labelled."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from stainwise.call.levels import spaced_sample

_PRIOR_SD = np.array([1.5, 0.4, 1.0])  # of the shift, the change in the odds' weight, and the weight of the level
_ANCHORS, _ANCHOR_WEIGHT = 4000, 100.0


def refit(odds: np.ndarray, levels: np.ndarray, rows: np.ndarray, positive: np.ndarray) -> np.ndarray:
    """A logistic regression whose prior is to change nothing, so that a few labels nudge and many overrule.

    People label the cells that are wrong. Alone, those labels would teach the opposite of every call, so a sample of
    all cells keeps its present probabilities, with the weight of a hundred labels.
    """
    design = np.column_stack([np.ones_like(odds), odds, (levels - levels.mean()) / (levels.std() + 1e-6)])
    anchors = np.arange(len(odds))[spaced_sample(len(odds), _ANCHORS)]
    fitted, targets = design[np.append(rows, anchors)].astype(float), np.append(positive, expit(odds[anchors]))
    weights = np.append(np.ones(len(rows)), np.full(len(anchors), _ANCHOR_WEIGHT / len(anchors)))

    def cost(change: np.ndarray) -> tuple[float, np.ndarray]:
        new = fitted[:, 1] + fitted @ change
        value = weights @ (np.logaddexp(0, new) - targets * new) + ((change / _PRIOR_SD) ** 2).sum() / 2
        return value, change / _PRIOR_SD**2 + fitted.T @ (weights * (expit(new) - targets))

    return odds + design @ minimize(cost, np.zeros(3), jac=True).x.astype(np.float32)
