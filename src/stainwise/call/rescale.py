"""Intensities on 0..1, with 0.5 between negative and positive cells."""

import numpy as np
from scipy.special import expit

_DIGITS = 4
_SLOPE, _AGAINST_GATE = 1.5, 0.01
_SURE = 6.0  # log-odds


def best_gate(levels: np.ndarray, positive: np.ndarray) -> float:
    """The level that parts the calls with the fewest exceptions."""
    if not positive.any():
        return float(levels.max())
    order = np.argsort(levels, kind="stable")
    ranked = levels[order]
    cut = int(np.argmin(np.append(0, np.cumsum(np.where(positive[order], 1, -1)))[:-1]))
    return float((ranked[max(cut - 1, 0)] + ranked[cut]) / 2)


def rescale(above_gate: np.ndarray, odds: np.ndarray) -> np.ndarray:
    """A sigmoid of the log-ratio to the gate, drawn towards 0.5 by doubt. Above 0.5 is exactly positive.

    Where rules of cell types compete, the higher value wins. So the slope is the same for every marker: scaled by its
    own spread, a faint haze would beat a stain ten times brighter than its gate.
    """
    side = np.where(odds > 0, np.float32(1), np.float32(-1))
    distance = np.maximum(side * (expit(_SLOPE * above_gate) - 0.5), _AGAINST_GATE) * np.tanh(np.abs(odds) / _SURE)
    return (0.5 + side * np.maximum(distance, 10.0**-_DIGITS)).round(_DIGITS).astype(np.float32)
