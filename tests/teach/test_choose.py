import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import pdist

from stainwise.teach.choose import Choice, choose_cells


def cells(count=4000, share=0.3, seed=0):
    rng = np.random.default_rng(seed)
    positive = rng.random(count) < share
    means = rng.lognormal(np.where(positive, 7, 5), 0.25)
    return positive, means, rng.random(count), rng.uniform(0, 3000, (count, 2))


def test_bands_keep_to_their_percentiles_and_thumbnails_apart():
    positive, means, scores, places = cells()
    chosen = choose_cells(means, scores, places, Choice("bands", 60))
    ranks = 100 * means.argsort().argsort() / len(means)
    assert sum(chosen.values()) == 30 == len(chosen) / 2
    for row, side in chosen.items():
        assert side == positive[row]
        assert 87.9 < ranks[row] < 98.1 if side else 1.9 < ranks[row] < 12.1
    assert pdist(places[list(chosen)], "chebyshev").min() >= 64


def test_doubt_takes_the_scores_nearest_a_half():
    _, means, scores, places = cells()
    chosen = choose_cells(means, scores, places, Choice("doubt", 40))
    assert np.abs(scores[list(chosen)] - 0.5).max() < 0.02
    assert all(side == (scores[row] > 0.5) for row, side in chosen.items())


def test_the_mixed_choice_also_offers_cells_that_the_network_is_sure_of():
    _, means, scores, places = cells()
    doubt = np.abs(scores[list(choose_cells(means, scores, places, Choice(count=60)))] - 0.5)
    assert (doubt < 0.02).sum() >= 12
    assert (doubt > 0.2).sum() >= 15


def test_the_density_restriction_passes_over_a_crowd_of_positive_cells():
    positive, means, scores, places = cells()
    crowd = np.flatnonzero(positive)[:800]
    places[crowd] /= 10
    for choice in (Choice("bands", 40, sparse=True), Choice("bands", 40, max_neighbours=2)):
        chosen = [row for row, side in choose_cells(means, scores, places, choice).items() if side]
        assert len(chosen) == 20
        assert np.isin(chosen, crowd).sum() <= 2


@given(st.integers(1, 60), st.integers(2, 50), st.sampled_from(["mixed", "doubt"]), st.floats(0, 1), st.booleans())
def test_as_many_cells_are_chosen_as_were_asked_for_or_exist(count, wanted, by, lean, flat):
    _, means, scores, places = cells(count)
    chosen = choose_cells(means * (not flat), (scores + 2 * lean) / 3, places / 20, Choice(by, wanted))
    assert len(chosen) == min(count, wanted)
