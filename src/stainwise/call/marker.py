"""The calls of one marker, from its own channel alone."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from stainwise.call.boosting import bona_fide, boost, outlying_positives
from stainwise.call.corrections import refit
from stainwise.call.intensity_gate import gate_intensities
from stainwise.call.levels import LogScale, spaced_sample
from stainwise.call.mixtures import IntensityMixture, score_shift
from stainwise.call.rescale import best_gate, rescale
from stainwise.call.status import Verdict, judge_intensities, judge_scores
from stainwise.cellnet.odds import log_odds
from stainwise.io.results import ABSENT, NOT_ASSESSABLE, PRESENT

Labels = tuple[np.ndarray, np.ndarray]  # rows, and whether each is positive

_FITTED_CELLS = 20_000
_LABELLED_ODDS = 12.0


@dataclass(frozen=True)
class MarkerCalls:
    values: np.ndarray  # 0..1, above 0.5 exactly where positive
    probability: np.ndarray  # likewise
    verdict: Verdict
    gate: float  # log1p of the mean intensity that best parts the calls
    source: str  # "pixels", "table" or "gate"


def no_calls(cells: int, reason: str, source: str) -> MarkerCalls:
    nothing = np.zeros(cells, np.float32)
    return MarkerCalls(nothing, nothing, Verdict(NOT_ASSESSABLE, reason), np.nan, source)


def call_marker(
    means: np.ndarray, scores: np.ndarray | None = None, *, gate: float | None = None, labels: Labels | None = None
) -> MarkerCalls:
    """`gate`, in log1p units, replaces the judgement; `labels` correct it. A cell with no mean is negative."""
    source = "gate" if gate is not None else "table" if scores is None else "pixels"
    measured = np.isfinite(means)
    if not measured.any():
        return no_calls(len(means), "no cell has a value" if len(means) else "there are no cells", source)
    dimmest = means[measured].min()
    means = np.where(measured, means, dimmest)
    if dimmest == means.max() and gate is None and (scores is None or len(means) > 1) and labels is None:
        return no_calls(len(means), "a blank channel: every cell has the same value", source)

    scale = LogScale.of(means)
    levels = scale.levels(means)
    if gate is not None:
        odds = np.where(means > np.expm1(gate), _LABELLED_ODDS, -_LABELLED_ODDS).astype(np.float32)
        verdict = Verdict(PRESENT if (odds > 0).any() else ABSENT, "gated at the value given")
    elif scores is None:
        odds, verdict = _from_intensities(levels)
    else:
        odds, verdict = _from_pixels(levels, np.nan_to_num(scores))
    odds, verdict = _settle(np.where(measured, odds, -_LABELLED_ODDS), verdict, levels, labels, refitting=gate is None)

    positive = odds > 0
    fitted = spaced_sample(len(levels), 10 * _FITTED_CELLS)
    if gate is None:
        level = best_gate(levels[fitted], positive[fitted]) if positive.any() else float(levels.max())
        cut = scale.intensity(level)
        gate = float(np.log1p(max(cut, 0)))
    else:
        cut = float(np.expm1(gate))
    probability = np.where(positive, np.maximum(expit(odds), 0.5001), np.minimum(expit(odds), 0.4999))
    return MarkerCalls(
        rescale(scale.log_ratios(means, cut), odds), probability.astype(np.float32), verdict, gate, source
    )


def refine(levels: np.ndarray, scores: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
    """Each step's name, and every cell's log-odds after it."""
    network = log_odds(scores)
    yield "network", network
    fitted = spaced_sample(len(levels), _FITTED_CELLS)
    shifted = network + np.float32(score_shift(scores[fitted]))
    yield "mixture on scores", shifted
    odds = shifted + IntensityMixture.seeded(levels[fitted], shifted[fitted]).evidence(levels)
    yield "seeded mixture on intensities", odds
    negative, positive = bona_fide(network, odds)
    features = np.column_stack([shifted, levels])
    odds = boost(features, odds, negative, positive)
    yield "gradient boosting on bona fide cells", odds
    outliers = outlying_positives(features, odds, positive)
    odds = odds.copy()
    odds[outliers] = shifted[outliers]
    yield "Local Outlier Factor check", odds


def _from_pixels(levels: np.ndarray, scores: np.ndarray) -> tuple[np.ndarray, Verdict]:
    odds = log_odds(scores)
    verdict = judge_scores(odds)
    if verdict.status == PRESENT and len(scores) > 10:
        *_, (_, odds) = refine(levels, scores)
    return odds, verdict


def _from_intensities(levels: np.ndarray) -> tuple[np.ndarray, Verdict]:
    found = gate_intensities(levels)
    odds = (levels - np.float32(found.level)) * np.float32(1 / max(found.spread, 0.1))
    return odds, judge_intensities(found.clear, len(levels))


def _settle(
    odds: np.ndarray, verdict: Verdict, levels: np.ndarray, labels: Labels | None, *, refitting: bool
) -> tuple[np.ndarray, Verdict]:
    """Labelled cells keep their label, and a marker that is not present has no other positive cell."""
    rows, positive = labels if labels is not None else (np.zeros(0, int), np.zeros(0, bool))
    if len(rows) and refitting:
        odds = refit(odds, levels, rows, positive)
    if positive.any() and verdict.status != PRESENT:
        verdict = Verdict(PRESENT, f"{positive.sum():,} cells were labelled positive", verdict.confident_cells)
    if verdict.status == ABSENT:
        odds = np.minimum(odds - 3, -1)
    elif verdict.status == NOT_ASSESSABLE:
        odds = np.minimum(odds, 0)
    odds[rows] = np.where(positive, _LABELLED_ODDS, -_LABELLED_ODDS)
    return odds, verdict
