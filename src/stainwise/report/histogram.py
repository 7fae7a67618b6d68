"""A marker's mean intensities, split by call, as the paths of a chart."""

from dataclasses import dataclass

import numpy as np

from stainwise.call.levels import LogScale

WIDTH, HEIGHT = 300, 150
_BINS = 48
_SCALED_CELLS = 50_000


@dataclass(frozen=True)
class Histogram:
    """Heights go by the square root of the count, so that a few positive cells show beside many negative ones."""

    negative: str
    positive: str
    gate: float | None
    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, str]]


def histogram(means: np.ndarray, positive: np.ndarray, gate: float) -> Histogram | None:
    """`gate` is in log1p units."""
    if not (measured := np.isfinite(means)).all():
        means, positive = means[measured], positive[measured]
    if not len(means) or means.min() == means.max():
        return None
    scale = LogScale.of(np.append(means[:: len(means) // _SCALED_CELLS + 1], [means.min(), means.max()]))
    low, high = map(float, scale.levels(np.array([scale.floor, scale.ceiling])))

    def place(intensity: float) -> float:
        return round(WIDTH * (float(scale.levels(np.array(intensity))) - low) / (high - low), 1)

    # Bins narrower than the gaps between few cells would draw a comb.
    bins = int(np.clip(2 * len(means) ** 0.45, 8, _BINS))
    places = np.clip(((scale.levels(means) - low) * (bins / (high - low))).astype(np.intp), 0, bins - 1)
    counts = np.bincount(places + bins * positive, minlength=2 * bins).reshape(2, bins)
    most = int(counts.max())
    negative, positive_path = (_steps(HEIGHT * np.sqrt(row / most)) for row in counts)
    digits = 1 if high - low > 2 else 2 if high - low > 0.3 else 3
    ticks = {float(f"{scale.intensity(level):.{digits}g}") for level in np.linspace(low, high, 9)[1::2]}
    marked = {int(float(f"{most * share:.1g}")) for share in (0.06, 0.3, 0.7)} - {0}
    return Histogram(
        negative,
        positive_path,
        place(np.expm1(gate)) if positive.any() and np.isfinite(gate) else None,
        [(place(tick), brief(tick)) for tick in sorted(ticks) if scale.floor <= tick <= scale.ceiling],
        [(round(HEIGHT * (1 - (count / most) ** 0.5), 1), f"{count:,}") for count in marked if count <= most],
    )


def brief(value: float) -> str:
    return f"{value:,.0f}" if 100 <= abs(value) < 1e7 else f"{value:.3g}"


def _steps(heights: np.ndarray) -> str:
    step = WIDTH / len(heights)
    bars = "".join(f"V{HEIGHT - height:.1f}H{step * number:.1f}" for number, height in enumerate(heights, 1))
    return f"M0 {HEIGHT}{bars}V{HEIGHT}Z"
