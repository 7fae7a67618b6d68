"""Whether a marker is there at all, judged from absolute evidence and not from a split of the cells."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from stainwise.io.results import ABSENT, NOT_ASSESSABLE, PRESENT

CONFIDENT = 0.8


@dataclass(frozen=True)
class Verdict:
    status: str
    reason: str
    confident_cells: int = 0


def judge_scores(odds: np.ndarray) -> Verdict:
    """From the network's own odds, before any mixture has adapted them."""
    probability = expit(odds)
    confident, leaning = int((probability > CONFIDENT).sum()), int((probability > 0.5).sum())
    # A few sure cells count only if they stand apart, and are not just the tail of many doubtful ones.
    apart = confident >= min(0.45 * leaning, 0.01 * len(odds))
    if confident >= _needed(len(odds)) and apart:
        return Verdict(PRESENT, f"{confident:,} cells clearly show the stain", confident)
    if leaning > 0.03 * len(odds):
        reason = f"{leaning:,} cells may be stained but only {confident:,} clearly are: too weak or too noisy to call"
        return Verdict(NOT_ASSESSABLE, reason, confident)
    return Verdict(ABSENT, f"{confident:,} cells look stained, no more than artefacts explain", confident)


def judge_intensities(clear: int, cells: int) -> Verdict:
    if cells < 30:
        return Verdict(NOT_ASSESSABLE, f"no pixels were seen, and {cells} cells are too few to find a gate")
    if clear >= max(3, 0.0005 * cells):
        return Verdict(PRESENT, f"no pixels were seen; {clear:,} cells are far brighter than the dim ones", clear)
    return Verdict(ABSENT, "no pixels were seen; all cells belong to one dim population", clear)


def _needed(cells: int) -> float:
    """More sure cells than artefacts give."""
    return max(min(1 + cells // 150, 3), 0.0002 * cells)
