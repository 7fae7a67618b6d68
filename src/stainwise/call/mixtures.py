"""The two mixtures that adapt the network's odds to one marker in one sample."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit
from sklearn.mixture import GaussianMixture

from stainwise.cellnet.odds import log_odds

# The network has already seen each cell's brightness, so the intensity mixture counts for only a part of its worth.
_INTENSITY_WEIGHT = 0.25
_MAX_RATIO = 6.0


def _fit(values: np.ndarray, means: tuple[float, float], variance: float, upper: float, tol: float) -> GaussianMixture:
    """One variance for both components, so that the brighter one can never claim the dimmest cells."""
    mixture = GaussianMixture(
        2,
        covariance_type="tied",
        means_init=np.reshape(means, (2, 1)),
        weights_init=[1 - upper, upper],
        precisions_init=[[1 / variance]],
        init_params="random_from_data",
        tol=tol,
        max_iter=1000,
        reg_covar=1e-4,
        random_state=0,
    )
    return mixture.fit(values.astype(float)[:, np.newaxis])


def score_shift(scores: np.ndarray) -> float:
    """The log-odds to add when even the upper group of scores is low.

    A stain unlike those it was trained on makes the network timid about all its cells alike.
    """
    lower, upper = _fit(
        scores, (0.05, 0.8), 0.02, float(np.clip((scores > 0.5).mean(), 0.01, 0.99)), 1e-3
    ).means_.ravel()
    if not lower < 0.4 < upper:  # both components describe one kind of cell
        return 0.0
    return -float(log_odds(np.clip(0.75 * upper, 0.35, 0.5)))


@dataclass(frozen=True)
class IntensityMixture:
    midpoint: float = 0.0
    slope: float = 0.0

    @classmethod
    def seeded(cls, levels: np.ndarray, odds: np.ndarray) -> "IntensityMixture":
        """Started from the network's two groups, and stopped as soon as it can be, after two rounds.

        Left to converge, it would drift to splitting the background wherever that is uneven.
        """
        positive, sureness = odds > 0, np.abs(2 * expit(odds) - 1) + 1e-6
        if min(positive.sum(), (~positive).sum()) < 3:
            return cls()
        lower, upper = (np.average(levels[group], weights=sureness[group]) for group in (~positive, positive))
        variance = np.average((levels - np.where(positive, upper, lower)) ** 2, weights=sureness) + 1e-4
        mixture = _fit(levels, (lower, upper), variance, float(positive.mean()), tol=1e9)
        lower, upper = mixture.means_.ravel()
        return cls((lower + upper) / 2, max(upper - lower, 0) / mixture.covariances_.item())

    def evidence(self, levels: np.ndarray) -> np.ndarray:
        """Log-odds to add. It is faint where intensities overlap, as over an uneven background."""
        ratio = np.clip(np.float32(self.slope) * (levels - np.float32(self.midpoint)), -_MAX_RATIO, _MAX_RATIO)
        return _INTENSITY_WEIGHT * ratio
