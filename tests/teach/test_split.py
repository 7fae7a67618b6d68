from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stainwise.io.thumbnails import Thumbnail, find_thumbnails, read_thumbnail
from stainwise.teach.split import overlaps, split_thumbnails


@pytest.fixture(scope="module")
def placed(offered):
    one = read_thumbnail(find_thumbnails([offered])["X"][0])
    return lambda places, positive: [
        replace(one, positive=side, cell=replace(one.cell, x=x, y=y))
        for (x, y), side in zip(places, positive, strict=True)
    ]


@given(st.integers(5, 60), st.integers(5, 60), st.sampled_from([1, 150, 600, 5000]), st.integers(0, 9))
def test_parts_hold_both_classes_and_lie_as_far_apart_as_stated(placed, positives, negatives, side, seed):
    places = np.random.default_rng(seed).integers(side, size=(positives + negatives, 2))
    positive = np.arange(len(places)) < positives
    split = split_thumbnails(placed(places, positive), seed)
    parts = split.training, split.validation, split.test
    assert sorted(np.concatenate(parts)) == list(range(len(places)))
    assert all(0 < positive[part].sum() < len(part) for part in parts)
    assert 0.13 < len(split.test) / len(places) < 0.27
    for one, other in combinations(parts, 2):
        assert np.abs(places[one, np.newaxis] - places[other]).max(axis=2).min() >= split.apart
    assert split.apart == 64 or side < 5000


def test_overlap_is_found_from_pixels_where_places_are_not_known():
    rng = np.random.default_rng(0)
    image, places = rng.poisson(4, (500, 500)).astype(np.uint8), rng.integers(436, size=(40, 2))
    thumbnails = [Thumbnail(image[y : y + 64, x : x + 64], True, "image", None) for y, x in places]
    found = {(min(a, b), max(a, b), distance) for a, b, distance in overlaps(thumbnails)}
    apart = {(a, b, np.abs(places[a] - places[b]).max()) for a, b in combinations(range(40), 2)}
    assert found == {pair for pair in apart if pair[2] <= 58} != set()
