"""Cell means on a logarithmic scale that does not depend on the unit they were stored in."""

from dataclasses import dataclass, replace

import numpy as np


@dataclass(frozen=True)
class LogScale:
    """Clips to the 0.01st and 99.99th percentile, and takes the logarithm.

    log1p would mean something else for every unit of intensity, so the constant added is a share of the bright cells.
    """

    floor: float
    ceiling: float
    zero: float
    bright: float

    @classmethod
    def of(cls, means: np.ndarray) -> "LogScale":
        floor, bright, ceiling = np.percentile(means, [0.01, 99, 99.99])
        if ceiling <= floor:
            floor, ceiling = means.min(), means.max()
        zero = min(floor, 0)
        unit = (bright if bright > floor else ceiling) - zero
        return cls(float(floor), float(ceiling), float(zero), float(unit) or 1.0)

    def levels(self, means: np.ndarray) -> np.ndarray:
        return np.log((np.clip(means, self.floor, self.ceiling) - self.zero) / self.bright + 0.02)

    def log_ratios(self, means: np.ndarray, gate: float) -> np.ndarray:
        """Of means to a gate, both counted from the dimmest cells, so that a camera's offset does not matter."""
        lifted = replace(self, zero=self.floor, bright=self.bright + self.zero - self.floor or 1.0)
        return lifted.levels(means) - float(lifted.levels(np.array(gate)))

    def intensity(self, level: float) -> float:
        return float((np.exp(level) - 0.02) * self.bright + self.zero)


def spaced_sample(count: int, most: int) -> np.ndarray | slice:
    """The same `most` of `count` cells every time, or all of them."""
    return slice(None) if count <= most else np.sort(np.random.default_rng(0).choice(count, most, replace=False))
