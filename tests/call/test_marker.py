import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from sklearn.metrics import f1_score

from stainwise.call.boosting import outlying_positives
from stainwise.call.marker import call_marker


def cells(share, count=5000, unevenness=0.1):
    rng = np.random.default_rng(0)
    truth = np.arange(count) < share * count
    means = 200 * rng.lognormal(0, unevenness, count) + truth * 600 * rng.lognormal(0, 0.3, count)
    scores = np.where(truth, rng.beta(18, 1.5, count), rng.beta(1, 25, count))
    return means.astype(np.float32), scores.astype(np.float32), truth


@pytest.mark.parametrize("share", [0.001, 0.3, 0.7, 0.95, 1])
def test_any_share_of_positive_cells(share):
    means, scores, truth = cells(share)
    calls = call_marker(means, scores)
    assert calls.verdict.status == "present"
    assert f1_score(truth, calls.values > 0.5) > 0.98


def test_the_networks_evidence_survives_an_uneven_background():
    means, scores, truth = cells(0.1, unevenness=1.2)
    assert f1_score(truth, call_marker(means).values > 0.5) < 0.7
    assert f1_score(truth, call_marker(means, scores).values > 0.5) > 0.98


def test_a_timid_network_is_corrected_by_the_mixtures():
    means, scores, truth = cells(0.3)
    timid = scores * np.where(np.arange(len(scores)) % 2, 0.5, 1).astype(np.float32)
    assert f1_score(truth, timid > 0.5) < 0.8
    assert f1_score(truth, call_marker(means, timid).values > 0.5) > 0.98


def test_a_dead_channel_is_absent_however_its_intensities_spread():
    means, scores, _ = cells(0, unevenness=1)
    calls = call_marker(means, scores)
    assert calls.verdict.status == "absent"
    assert calls.values.max() < 0.5


def test_a_channel_of_doubtful_cells_is_not_assessable():
    means, _, _ = cells(0)
    calls = call_marker(means, np.random.default_rng(0).uniform(0.2, 0.6, len(means)).astype(np.float32))
    assert calls.verdict.status == "not assessable"
    assert calls.values.max() < 0.5


@pytest.mark.parametrize("share", [0.01, 0.3, 0.8])
def test_a_table_alone_with_cells_lost_in_a_cycle(share):
    means, _, truth = cells(share)
    means[-40:] = 0
    calls = call_marker(means)
    assert "no pixels" in calls.verdict.reason
    assert f1_score(truth, calls.values > 0.5) > 0.95


def test_a_table_alone_can_show_absence():
    assert call_marker(cells(0)[0]).verdict.status == "absent"


@pytest.mark.parametrize("factor", [1 / 65535, 3.7, 256])
@pytest.mark.parametrize("pixels", [True, False])
def test_the_unit_of_intensity_does_not_matter(factor, pixels):
    means, scores, _ = cells(0.2, unevenness=0.6)
    first, second = (call_marker(m, scores if pixels else None).values for m in (means, means * np.float32(factor)))
    np.testing.assert_array_equal(first > 0.5, second > 0.5)


def test_a_gate_replaces_the_judgement():
    means, scores, _ = cells(0.3)
    calls = call_marker(means, scores, gate=6.8)
    np.testing.assert_array_equal(calls.values > 0.5, np.log1p(means) > 6.8)
    assert calls.gate == 6.8


def test_the_reported_gate_parts_the_calls():
    means, scores, _ = cells(0.3)
    calls = call_marker(means, scores)
    assert np.mean((np.log1p(means) > calls.gate) == (calls.values > 0.5)) > 0.995


def test_labels_are_kept_and_move_the_other_cells():
    means, scores, truth = cells(0.4)
    wanted = means > 900  # this user counts only the bright ones
    rows = np.arange(0, 2400, 20)
    labelled = wanted[rows].copy()
    labelled[0] ^= True
    calls = call_marker(means, scores, labels=(rows, labelled)).values > 0.5
    np.testing.assert_array_equal(calls[rows], labelled)
    assert f1_score(wanted, calls) > f1_score(wanted, truth) + 0.15


def test_a_few_corrections_do_not_turn_the_marker_over():
    means, scores, truth = cells(0.2)
    rows = np.array([0, 1, 2, 2000, 2001, 2002])
    calls = call_marker(means, scores, labels=(rows, ~truth[rows])).values > 0.5
    assert np.flatnonzero(calls != truth).tolist() == rows.tolist()


def test_only_disputed_cells_unlike_the_positive_ones_are_outliers():
    rng = np.random.default_rng(0)
    called = np.column_stack([rng.uniform(-1, 6, 300), rng.normal(0, 0.3, 300)])
    features = np.vstack([called, [[-1.1, 0], [-1.1, 4], [3, 4]]])
    assert outlying_positives(features, np.ones(303), np.arange(300)).tolist() == [301]


@given(st.data(), st.integers(0, 60), st.booleans())
def test_above_a_half_is_exactly_positive_for_any_input(data, count, pixels):
    values = st.sampled_from([0, 1, np.nan, -5]) | st.floats(-100, 65536, width=32)
    means = data.draw(arrays(np.float32, count, elements=values))
    scores = data.draw(arrays(np.float32, count, elements=st.floats(0, 1, width=32))) if pixels else None
    calls = call_marker(means, scores)
    assert ((calls.values >= 0) & (calls.values <= 1) & (calls.values != 0.5)).all()
    np.testing.assert_array_equal(calls.values > 0.5, calls.probability > 0.5)
    assert not (calls.values[np.isnan(means)] > 0.5).any()


def test_a_clear_stain_outweighs_a_faint_one_whatever_the_offset():
    means, scores, truth = cells(0.3)
    faint = np.random.default_rng(1).normal(200, 40, len(means)).astype(np.float32) + truth * np.float32(90)
    clear = call_marker(means, scores).values[truth]
    assert (clear > call_marker(faint, scores).values[truth]).mean() > 0.9
    assert np.median(call_marker(means + 5000, scores).values[truth]) == pytest.approx(np.median(clear), abs=0.03)


def test_of_two_cells_as_bright_the_surer_has_the_higher_value():
    means, scores, _ = cells(0.3)
    means[:2], scores[:2] = 800, (0.6, 0.99)
    doubtful, sure = call_marker(means, scores).values[:2]
    assert 0.5 < doubtful < sure - 0.05
