"""The F1 of one marker after each step of `call`, and that of the methods it is compared with."""

import numpy as np
from sklearn.metrics import f1_score
from sklearn.mixture import GaussianMixture

from stainwise.call.levels import LogScale
from stainwise.call.marker import call_marker, refine


def mixture_gate(means: np.ndarray, components: int = 2) -> np.ndarray:
    """Positive above the midpoint of the two highest components of log1p(mean)."""
    levels = np.log1p(means.astype(float))
    centres = GaussianMixture(components, random_state=0).fit(levels[:, np.newaxis]).means_
    return levels > np.sort(centres.ravel())[-2:].mean()


def f1_by_step(
    means: np.ndarray, scores: np.ndarray, truth: np.ndarray, rows: np.ndarray | slice = slice(None)
) -> dict[str, float]:
    """`truth` is for the cells in `rows`."""
    calls = {"two-class mixture gate": mixture_gate(means), "table alone": call_marker(means).values > 0.5}
    calls |= {step: odds > 0 for step, odds in refine(LogScale.of(means).levels(means), scores)}
    calls["with the marker's status"] = call_marker(means, scores).values > 0.5
    return {step: f1_score(truth, positive[rows]) for step, positive in calls.items()}
