"""What a cell's score says about the odds that it is positive."""

import numpy as np

# Averaging over pixels blunts a score; the network is trained so that this sharpening makes it a probability.
SHARPNESS = 1.5
SCORE_FLOOR = 0.002  # half a step of an 8-bit map


def log_odds(scores: np.ndarray) -> np.ndarray:
    return SHARPNESS * (np.log(scores + SCORE_FLOOR) - np.log(1 - scores + SCORE_FLOOR))
