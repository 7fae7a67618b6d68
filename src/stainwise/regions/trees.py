"""The region classifier: boosted trees, fitted by XGBoost and stored as its JSON."""

import json

import numpy as np

_ROUNDS = 120
_PARAMETERS = {
    "objective": "multi:softprob",
    "base_score": 0.5,
    "max_depth": 3,
    "eta": 0.1,
    "subsample": 0.7,
    "colsample_bytree": 0.3,
    "max_bin": 64,
    "nthread": 1,
}


def fit_trees(features: np.ndarray, classes: np.ndarray, count: int, seed: int) -> bytes:
    """`classes` run from 0, the background, to `count` - 1. Rare ones weigh more."""
    import xgboost

    sizes = np.bincount(classes)
    data = xgboost.DMatrix(features, classes, weight=np.sqrt(sizes.max() / sizes[classes]), nthread=1)
    return bytes(xgboost.train({**_PARAMETERS, "num_class": count, "seed": seed}, data, _ROUNDS).save_raw("json"))


class Trees:
    """Walks the stored trees itself: importing XGBoost, and with it scikit-learn, costs more than all the walking."""

    def __init__(self, stored: bytes) -> None:
        model = json.loads(stored)["learner"]["gradient_booster"]["model"]
        trees = model["trees"]
        sizes = [len(tree["left_children"]) for tree in trees]
        self._roots = np.cumsum(sizes) - sizes
        left, right, self._feature, value = (
            np.concatenate([tree[key] for tree in trees])
            for key in ("left_children", "right_children", "split_indices", "split_conditions")
        )
        # A leaf leads to itself, and holds its score where a branch holds its threshold.
        start, own = np.repeat(self._roots, sizes), np.arange(len(left))
        self._left, self._right = (np.where(left < 0, own, child + start) for child in (left, right))
        self._value = value.astype(np.float32)
        self._class = np.eye(max(model["tree_info"]) + 1)[model["tree_info"]]
        self._depth = max(sizes) // 2

    def __call__(self, features: np.ndarray) -> np.ndarray:
        """The probability of each class for one region."""
        features, nodes = features.astype(np.float32), self._roots
        for _ in range(self._depth):
            nodes = np.where(features[self._feature[nodes]] < self._value[nodes], self._left[nodes], self._right[nodes])
        margins = self._value[nodes] @ self._class
        odds = np.exp(margins - margins.max())
        return odds / odds.sum()
