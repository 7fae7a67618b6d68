"""Gradient boosting on bona fide cells, and the Local Outlier Factor check of what it changed."""

import numpy as np
import xgboost
from sklearn.neighbors import LocalOutlierFactor

from stainwise.call.levels import spaced_sample

_SURE = 1.5  # log-odds
_DISPUTED = -1.0
_MIN_CELLS = 20
_TRAINING_CELLS = 5000  # of each class
_TREES = 12
_SETTINGS = {
    "objective": "binary:logistic",
    "max_depth": 2,
    "eta": 0.05,
    "lambda": 10,
    "max_bin": 32,
    "monotone_constraints": "(1,1)",
    "nthread": 1,
}


def bona_fide(network_odds: np.ndarray, odds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The negative and the positive cells on which the network and both mixtures together agree, and are sure."""
    return np.flatnonzero((network_odds < 0) & (odds < -_SURE)), np.flatnonzero((network_odds > 0) & (odds > _SURE))


def boost(features: np.ndarray, odds: np.ndarray, negative: np.ndarray, positive: np.ndarray) -> np.ndarray:
    """New odds for every cell. `features` are the network's odds and the cell's own level: no other channel.

    The trees start from `odds`, so they can correct the network's evidence but never lose it.
    """
    if min(len(negative), len(positive)) < _MIN_CELLS:
        return odds
    negative, positive = (group[spaced_sample(len(group), _TRAINING_CELLS)] for group in (negative, positive))
    rows, labels = np.append(negative, positive), np.repeat([0, 1], [len(negative), len(positive)])
    cells = xgboost.DMatrix(features[rows], labels, base_margin=odds[rows], nthread=1)
    trees = xgboost.train(_SETTINGS, cells, _TREES)
    return trees.inplace_predict(features, predict_type="margin", base_margin=odds)


def outlying_positives(features: np.ndarray, odds: np.ndarray, positive: np.ndarray) -> np.ndarray:
    """Cells called positive against the network's word that are also unlike the bona fide positive cells.

    These are mostly bright artefacts. Only such disputed cells are looked up, which is what keeps this quick.
    """
    disputed = np.flatnonzero((odds > 0) & (features[:, 0] < _DISPUTED))
    if not len(disputed) or len(positive) <= _MIN_CELLS:
        return disputed[:0]
    called = np.flatnonzero((odds > 0) & (features[:, 0] >= _DISPUTED))
    spread = features[positive].std(axis=0) + 1e-3
    reference = features[called[spaced_sample(len(called), 400)]] / spread
    if len(reference := np.unique(reference, axis=0)) <= _MIN_CELLS:
        return disputed[:0]
    factor = -LocalOutlierFactor(20, novelty=True).fit(reference).score_samples(features[disputed] / spread)
    return disputed[factor > 2]
