import shutil
from dataclasses import replace

import numpy as np
import pytest
import tifffile
from sklearn.metrics import f1_score

from stainwise.errors import InputError
from stainwise.io.cell_model import read_cell_model, write_cell_model
from stainwise.io.lut import read_lut
from stainwise.io.thumbnails import find_thumbnails
from stainwise.predict.stage import predict_and_score
from stainwise.teach.choose import Choice
from stainwise.teach.gather import read_marker
from stainwise.teach.lesson import otsu_mask, prepare_lesson, rescaled
from stainwise.teach.thumbnails import write_thumbnails
from stainwise.teach.train import Training, curves_path, train_on_folders, train_on_sample

QUICK = Training(steps=90, threads=1)


def scores(field, model=None, tile=None):
    return predict_and_score(field.sample, read_lut(), model=model, tile=tile, threads=1).scores


@pytest.fixture(scope="module")
def labels(field, offered, save_labels, tmp_path_factory):
    cells = [thumbnail.cell.cell_id for thumbnail in read_marker(find_thumbnails([offered])["X"])]
    return save_labels(tmp_path_factory.mktemp("labels") / "labels.csv", field.truth[cells])


@pytest.fixture(scope="module")
def model(offered, labels):
    train_on_folders([offered], labels, labels.with_name("model.zip"), QUICK)
    return labels.with_name("model.zip")


def test_forty_labels_teach_a_stain_and_leave_other_markers_alone(other_field, model):
    before, after = scores(other_field), scores(other_field, model)
    assert f1_score(other_field.truth, before[:, 1] > 0.5) < 0.7
    assert f1_score(other_field.truth, after[:, 1] > 0.5) > 0.9
    np.testing.assert_array_equal(before[:, 2], after[:, 2])


def test_the_model_records_its_scale_and_how_it_was_made(model):
    (network,) = read_cell_model(model)
    facts = network.provenance
    assert (network.markers, facts["samples"], facts["started_from"]) == (("X",), ["one"], "built-in")
    assert network.cell_area > 0
    assert sum(facts["split"]) == facts["positive"] + facts["negative"] == 40
    assert set(facts["held_out"]) == set(facts["built_in_held_out"]) == {"iou", "f1"}
    assert min(facts["curves"]["validation"]) < 0.7 * facts["curves"]["validation"][0]
    assert curves_path(model).read_bytes().startswith(b"\x89PNG")


def test_training_from_the_image_gives_the_same_model(field, other_field, labels, model, tmp_path):
    train_on_sample(field.sample, labels, read_lut(), tmp_path / "again.zip", QUICK)
    np.testing.assert_array_equal(scores(other_field, tmp_path / "again.zip"), scores(other_field, model))


def test_it_says_when_it_is_no_better_and_keeps_an_earlier_model(field, model, save_labels, tmp_path, notes):
    sample = replace(field.sample, markers=[replace(field.sample.markers[1], name="Y")])
    agreed = field.truth & False | (scores(field)[:, 1] > 0.5)
    labels = save_labels(tmp_path / "l.csv", agreed.groupby(agreed).head(10), marker="Y")
    train_on_sample(sample, labels, read_lut(), tmp_path / "m.zip", Training(steps=2, keep=model, threads=1))
    assert "Y: the new model is no better than the built-in one" in notes.text
    assert [network.name for network in read_cell_model(tmp_path / "m.zip")] == ["X", "Y"]


def test_cspots_thumbnails_train_from_scratch_even_with_blank_ones(field, tmp_path):
    rng, (y, x) = np.random.default_rng(0), np.mgrid[:32, :32]
    for index in range(40):
        spot = np.hypot(y - rng.uniform(13, 19), x - rng.uniform(13, 19)) < 4.5
        picture = rng.poisson(10 + 75 * spot * (index % 2)) * (index > 3)
        (folder := tmp_path / "X" / ("TrueNeg", "TruePos")[index % 2]).mkdir(parents=True, exist_ok=True)
        tifffile.imwrite(folder / f"X_image_{index}.tif", picture.astype(np.uint8))
    train_on_folders([tmp_path], None, tmp_path / "m.zip", Training(steps=300, threads=1))
    (network,) = read_cell_model(tmp_path / "m.zip")
    assert (network.inputs, network.statistic, network.provenance["positive"]) == ("unmasked", "median", 18)
    assert network.provenance["held_out"]["iou"] > 0.5  # after a seventh of the usual steps
    # These spots cover a third of their cell, which a median cannot see.
    write_cell_model(tmp_path / "m.zip", [replace(network, statistic="mean")])
    whole = scores(field, tmp_path / "m.zip")[:, 1]
    np.testing.assert_array_equal(whole, scores(field, tmp_path / "m.zip", tile=256)[:, 1])
    means = predict_and_score(field.sample, read_lut(), threads=1).means[:, 1]
    assert whole[field.truth].mean() > 2 * whole[means < 60].mean()


def test_otsu_masks_follow_the_stain_in_any_type():
    stain = np.zeros((64, 64), bool)
    stain[20:40, 25:35] = True
    picture = np.random.default_rng(0).poisson(10 + 100 * stain)
    for kind in (picture.astype(np.uint8), picture * 300.5):
        assert (otsu_mask(kind) != stain).sum() < 10


def test_intensities_are_scaled_60_20_20(offered):
    lesson, rng = prepare_lesson("X", read_marker(find_thumbnails([offered])["X"]), 0), np.random.default_rng(0)
    example = lesson.examples[0]
    tops = [rescaled(example, np.array([0, 8]), rng).stretched.max() for _ in range(600)]
    shares = np.sort(np.unique(tops, return_counts=True)[1]) / 600
    np.testing.assert_allclose(shares, [0.2, 0.2, 0.6], atol=0.06)


@pytest.mark.parametrize(
    ("marker", "positive", "negative", "message"),
    [("X", 3, 30, "3 positive and 30 negative"), ("X", 30, 0, "0 negative"), ("Emptied", 9, 9, "9 blank positive")],
)
def test_too_few_one_class_or_blank_get_a_clear_answer(
    field, save_labels, tmp_path, marker, positive, negative, message
):
    truth = field.truth
    labels = save_labels(
        tmp_path / "l.csv", truth[[*truth[truth].index[:positive], *truth[~truth].index[:negative]]], marker
    )
    with pytest.raises(InputError, match=message):
        train_on_sample(field.sample, labels, read_lut(), tmp_path / "m.zip", QUICK)
    assert not (tmp_path / "m.zip").exists()


def test_labels_that_fit_two_samples_or_none_are_refused(field, other_field, offered, save_labels, tmp_path):
    second = replace(other_field.sample, name="two")
    write_thumbnails(second, tmp_path / "t", read_lut(), Choice(count=4), only=["X"], threads=1)
    for sample, message in (("", "2 different masks"), ("three", "no label fits")):
        labels = save_labels(tmp_path / "l.csv", field.truth, sample=sample)
        with pytest.raises(InputError, match=message):
            train_on_folders([offered, tmp_path / "t"], labels, tmp_path / "m.zip", QUICK)


def test_a_stray_picture_among_ours_is_refused_by_the_command(offered, stainwise, tmp_path):
    out = shutil.copytree(offered, tmp_path / "t")
    tifffile.imwrite(out / "X" / "TruePos" / "stray.tif", np.eye(64, dtype=np.uint8))
    assert "different kinds" in stainwise("train", "--thumbnails", out, "--out", tmp_path / "m.zip", code=2).stderr
