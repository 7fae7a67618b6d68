from itertools import combinations

import numpy as np
import pytest
import shapely
import xgboost
from hypothesis import given
from hypothesis import strategies as st

from stainwise.io.raster import ArrayRaster
from stainwise.io.region_model import read_region_model
from stainwise.network.session import Session
from stainwise.regions.evidence import Stains, agreement
from stainwise.regions.field import Field, Panel, reduced
from stainwise.regions.finder import Candidate, select, separate_outlines
from stainwise.regions.maps import predict_maps, signed_depth
from stainwise.regions.patches import outline, rasterize
from stainwise.regions.proposals import learned_candidates
from stainwise.regions.stages import grow
from stainwise.regions.trees import Trees, fit_trees
from stainwise.simulate.structures import structure_field
from stainwise.windows import Window

FRAME = Window(0, 0, 100, 100)


def circle(x, y, radius):
    return rasterize(shapely.Point(x, y).buffer(radius), FRAME)


@given(st.lists(st.tuples(st.integers(0, 99), st.integers(0, 99), st.integers(2, 30), st.floats(0.4, 1)), max_size=25))
def test_selected_outlines_never_touch_and_the_likeliest_stays(circles):
    candidates = [Candidate("learned", circle(*where), np.array([1 - p, p]), np.ones(1)) for *where, p in circles]
    chosen = select(candidates, FRAME.shape)
    shapes = separate_outlines([each.patch for each in chosen], 3, (299, 299))
    assert [each.probabilities[1] for each in chosen[:1]] == sorted(p for *_, p in circles)[-1:]
    assert all(shape.is_valid and (shape.is_empty or shapely.box(0, 0, 299, 299).covers(shape)) for shape in shapes)
    assert not any(a.distance(b) < 1.4 for a, b in combinations(shapes, 2))


def test_an_outline_is_simple_and_in_the_image_s_own_pixels():
    true = shapely.Point(161, 243).buffer(80)
    traced = outline(rasterize(true, FRAME, 4), 4)
    assert traced.symmetric_difference(true).area < 0.04 * true.area
    assert traced.centroid.distance(true.centroid) < 0.7
    assert len(traced.exterior.coords) < 45


def test_hills_are_proposed_alone_and_joined():
    hills = [circle(35, 50, 15).on(FRAME), circle(58, 50, 15).on(FRAME), circle(50, 88, 8).on(FRAME)]
    areas = sorted(
        patch.area for patch in learned_candidates(np.max([signed_depth(hill) for hill in hills], 0), 10, 1e4)
    )
    both = (hills[0].mask | hills[1].mask).sum()
    assert areas == pytest.approx([hills[2].area, both / 2, both / 2, both], rel=0.03)


def test_a_seed_grows_to_the_far_side_of_its_wall_but_not_into_a_neighbour():
    wall = circle(50, 50, 26).on(FRAME).mask & ~circle(50, 50, 22).on(FRAME).mask
    taken = np.zeros(FRAME.shape, bool)
    assert grow(circle(50, 50, 20), wall, taken, 0).area == pytest.approx(np.pi * 26**2, rel=0.07)
    assert grow(circle(50, 50, 20), ~wall & wall, taken, 0) is None
    taken[:, 72:] = True
    assert not grow(circle(50, 50, 20), wall, taken, 0).of(taken).any()


def test_surrounding_and_negated_probes_are_evidence():
    planes = np.full((3, 100, 100), 10, np.uint8)
    planes[1][circle(50, 50, 30).on(FRAME).mask & ~circle(50, 50, 27).on(FRAME).mask] = 200
    planes[2][circle(50, 50, 15).on(FRAME).mask] = 200
    ringed, elsewhere = Stains(planes, 3)(circle(50, 50, 30)), Stains(planes, 3)(circle(88, 88, 8))
    assert agreement(ringed, ["surrounding", "interior"]) == 1
    assert agreement(ringed, [None, "surrounding"]) == agreement(ringed, ["surrounding", "negated"]) == 0
    assert agreement(elsewhere, ["surrounding", "negated"]) == 0


def test_tiles_and_threads_do_not_change_the_maps(model):
    planes = np.tile(structure_field(0, 300)[0][:, ::2, ::2], (1, 1, 4))
    session = Session(read_region_model(model).network)
    whole, tiled = predict_maps(session, planes, 1), predict_maps(session, planes, 2, tile=200)
    assert np.allclose(whole.depth, tiled.depth, atol=1e-3)
    assert np.abs(whole.classes.astype(int) - tiled.classes).max() <= 1


def test_an_image_is_reduced_by_tiles_as_if_whole():
    rgb = np.zeros((3, 1601, 1700), np.uint8)
    rgb[1] = np.random.default_rng(0).integers(0, 256, rgb.shape[1:])
    field = Field(ArrayRaster(rgb), Panel(("SOX9",), ("green",), None, True), 5, threads=2)
    assert np.array_equal(field.planes[1], reduced(rgb[1], 5))


def test_stored_trees_give_what_xgboost_gives():
    features = np.random.default_rng(0).integers(0, 9, (200, 6)).astype(np.float32) / 7
    stored = fit_trees(features, (features[:, 0] > 0.5) * (1 + (features[:, 1] > 1)), 4, 0)
    expected = xgboost.Booster({"nthread": 1}, model_file=bytearray(stored)).predict(xgboost.DMatrix(features))
    assert np.allclose(list(map(Trees(stored), features)), expected, atol=1e-5)
