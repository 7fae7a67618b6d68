"""Intensities on 0..1, with 0.5 between negative and positive cells."""

import numpy as np
from scipy.special import expit

_DIGITS = 4
_NEAREST = 10.0**-_DIGITS


def best_gate(levels: np.ndarray, positive: np.ndarray) -> float:
    """The level that parts the calls with the fewest exceptions."""
    if not positive.any():
        return float(levels.max())
    order = np.argsort(levels, kind="stable")
    ranked = levels[order]
    cut = int(np.argmin(np.append(0, np.cumsum(np.where(positive[order], 1, -1)))[:-1]))
    return float((ranked[max(cut - 1, 0)] + ranked[cut]) / 2)


def rescale(levels: np.ndarray, gate: float, positive: np.ndarray) -> np.ndarray:
    """A sigmoid about the gate. A cell called against the gate gets 0.49 or 0.51, so above 0.5 is exactly positive."""
    values = expit(np.float32(1.5 / (levels.std() + 1e-6)) * (levels - np.float32(gate))).round(_DIGITS)
    above = levels > gate
    upper = np.where(above, np.maximum(values, 0.5 + _NEAREST), 0.51)
    lower = np.where(above, 0.49, np.minimum(values, 0.5 - _NEAREST))
    return np.where(positive, upper, lower).astype(np.float32)
