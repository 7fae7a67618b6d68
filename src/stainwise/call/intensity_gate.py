"""A gate from intensities alone, for markers whose pixels were not seen."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.signal import find_peaks

# A negative cell among positive ones takes about this share of their brightness through its borders.
_SPILL = 0.4
_WIDEST = 0.25  # log-sd of negative cells alone; a wider peak holds both kinds
_BINS = 1024


@dataclass(frozen=True)
class IntensityGate:
    level: float
    spread: float  # of the negative cells' levels
    clear: int  # cells too bright to be of that population


def gate_intensities(levels: np.ndarray) -> IntensityGate:
    """Finds the negative cells as the dimmest real peak, then gates part of the way to the positive ones.

    A two-class mixture splits the negative peak whenever positive cells are few or form only a shoulder.
    """
    peak, spread = _negative_peak(levels)
    ranked = np.sort(levels)
    if spread > _WIDEST:
        peak, spread = min(peak, float(np.percentile(levels, 10)) + _WIDEST), _WIDEST
    gate = lowest = peak + 3 * spread
    for _ in range(50):
        if not len(above := ranked[np.searchsorted(ranked, gate, "right") :]):
            break
        negative, positive = np.exp(peak), np.exp(np.mean(above, dtype=float))
        gate = max(lowest, float(np.log(negative + _SPILL * (positive - negative))))
    return IntensityGate(gate, spread, int((levels > peak + 5 * spread).sum()))


def _negative_peak(levels: np.ndarray) -> tuple[float, float]:
    """Its place, and its width judged from the dim side, which positive cells do not reach."""
    low, high = np.percentile(levels, [25, 75])
    if high == low:  # most cells have one value: the background was cut away
        return float(low), 0.15
    counts, edges = np.histogram(levels, _BINS)
    width = edges[1] - edges[0]
    smoothing = max(0.7 * (high - low) * len(levels) ** -0.2 / width, 1)
    density = np.pad(gaussian_filter1d(counts.astype(float), smoothing, mode="constant"), 1)
    peaks, shape = find_peaks(density, prominence=0.02 * density.max(), width=0, rel_height=0.5)
    # Cells lost in a cycle pile up at zero, and are not the negative population.
    ends = np.append(shape["left_bases"][1:], _BINS).clip(peaks + 1)
    first = int(np.argmax(np.cumsum(density)[ends] > 0.04 * len(levels)))
    half_width = (peaks[first] - shape["left_ips"][first]) * width
    return float(edges[peaks[first] - 1] + width / 2), float(half_width / 1.177)
