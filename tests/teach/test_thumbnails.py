import shutil
import subprocess
import sys
from dataclasses import replace

import cv2
import numpy as np
import pytest
import tifffile

from stainwise.cellnet.inputs import stretch
from stainwise.cellnet.view import NetworkView
from stainwise.errors import InputError
from stainwise.io.lut import read_lut
from stainwise.io.markers import Marker
from stainwise.io.raster import ArrayRaster
from stainwise.io.table import write_table
from stainwise.io.thumbnails import find_thumbnails, read_thumbnail
from stainwise.predict.census import take_census
from stainwise.predict.stage import predict_and_score
from stainwise.teach.choose import Choice
from stainwise.teach.gather import read_marker
from stainwise.teach.thumbnails import write_thumbnails


def sides(folder, marker="X"):
    return {each.cell.cell_id: each.positive for each in read_marker(find_thumbnails([folder])[marker])}


def test_the_folders_and_pictures_are_as_cspot_reads_them(offered):
    assert {path.name for path in (offered / "X").iterdir()} == {"TruePos", "TrueNeg", "PosToNeg", "NegToPos"}
    paths = find_thumbnails([offered])["X"]
    assert len(paths) == 40
    thumbnail = read_thumbnail(paths[0])
    assert paths[0].name == f"X_one_{thumbnail.cell.cell_id}.tif"
    assert (thumbnail.picture.shape, thumbnail.picture.dtype) == ((64, 64), np.uint8)
    np.testing.assert_array_equal(cv2.imread(str(paths[0]), cv2.IMREAD_GRAYSCALE), thumbnail.picture)


def test_a_thumbnail_holds_its_cell_as_the_network_sees_it(field, offered):
    sample, census = field.sample, take_census(field.sample.mask)
    thumbnails = read_marker(find_thumbnails([offered])["X"])
    view = NetworkView(
        sample.image, sample.mask, census.sample_windows(), census.median_area, thumbnails[0].cell.cell_area
    )
    seen, labels = stretch(view.channel(1, view.bounds), view.profile(1)), view.labels(view.bounds)
    for cell in (thumbnail.cell for thumbnail in thumbnails):
        np.testing.assert_allclose(cell.stretched[cell.grid_mask == 1], seen[labels == cell.cell_id], atol=2e-3)
        assert cell.mask[32, 32] == 1
        assert (cell.mask == 1).sum() == census.areas[census.ids == cell.cell_id]
        assert cell.dna[32, 32] > 150


def test_labels_give_exactly_their_cells_without_tensorflow(field, save_labels, tmp_path):
    labels = field.truth.iloc[[0, 1, 2, 17, 100, 101, 102, -1]]  # with cells in the image's corners
    words = ["thumbnails", *field.words, "--labels", save_labels(tmp_path / "l.csv", labels), "--out", tmp_path / "t"]
    command = [sys.executable, "-X", "importtime", "-m", "stainwise", *map(str, words)]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "stainwise.teach.cut" in imports
    assert "tensorflow" not in imports
    assert sides(tmp_path / "t") == labels.to_dict()


def test_a_second_run_keeps_sorting_by_hand_and_a_label_overrules_it(field, offered, save_labels, tmp_path):
    out = shutil.copytree(offered, tmp_path / "t")
    moved = next((out / "X" / "TruePos").iterdir())
    cell = read_thumbnail(moved.rename(out / "X" / "PosToNeg" / moved.name)).cell.cell_id
    before = sides(out)
    write_table(tmp_path / "one_scores.csv", predict_and_score(field.sample, read_lut(), threads=1))
    write_thumbnails(field.sample, out, read_lut(), Choice(count=40), only=["X"], table=tmp_path / "one_scores.csv")
    assert sides(out) == before
    assert not before[cell]
    labels = save_labels(tmp_path / "l.csv", field.truth[[cell]] | True)
    write_thumbnails(field.sample, out, read_lut(), Choice(), labels=labels)
    assert sides(out) == before | {cell: True}
    assert len(find_thumbnails([out])["X"]) == 40


def test_another_image_under_the_same_sample_name_is_refused(other_field, offered):
    with pytest.raises(InputError, match="another --sample"):
        write_thumbnails(other_field.sample, offered, read_lut(), Choice())


def test_awkward_marker_names_stay_inside_the_folder_and_come_back(field, save_labels, tmp_path):
    sample = replace(field.sample, markers=[Marker("../HLA-A/B 5%", 1)])
    labels = save_labels(tmp_path / "l.csv", field.truth[:2], marker="../HLA-A/B 5%")
    write_thumbnails(sample, tmp_path / "t", read_lut(), Choice(), labels=labels)
    assert sides(tmp_path / "t", "../HLA-A/B 5%") == field.truth[:2].to_dict()


def test_a_blank_channel_and_an_empty_mask_are_results(field, tmp_path, notes):
    write_thumbnails(field.sample, tmp_path / "a", read_lut(), Choice(count=4), only=["Emptied"], threads=1)
    assert len(sides(tmp_path / "a", "Emptied")) == 4
    empty = replace(field.sample, mask=ArrayRaster(np.zeros(field.sample.mask.shape, np.uint8)))
    write_thumbnails(empty, tmp_path / "b", read_lut(), Choice(), threads=1)
    assert not find_thumbnails([tmp_path / "b"])
    assert "so no thumbnails" in notes.text


def test_bad_options_name_their_cause(field, tmp_path):
    with pytest.raises(InputError, match="markers here are DAPI, X"):
        write_thumbnails(field.sample, tmp_path, read_lut(), Choice(), only=["CD3"])
    with pytest.raises(InputError, match="four rising numbers"):
        write_thumbnails(field.sample, tmp_path, read_lut(), Choice(percentiles=(2, 90, 88, 98)))


def test_a_cell_sorted_both_ways_is_refused_unless_one_is_a_correction(offered, tmp_path):
    out = shutil.copytree(offered, tmp_path / "t")
    path = next((out / "X" / "TruePos").iterdir())
    copy = shutil.copy(path, out / "X" / "TrueNeg")
    with pytest.raises(InputError, match="same cell"):
        sides(out)
    shutil.move(copy, out / "X" / "PosToNeg")
    assert sides(out) == sides(offered) | {read_thumbnail(path).cell.cell_id: False}


def test_a_cspot_project_is_found_without_its_viewing_copies(tmp_path):
    for place in ("CD3D/TruePos", "CD3D/negtopos", "localNorm/CD3D/TruePos"):
        (folder := tmp_path / "CSPOT" / "Thumbnails" / place).mkdir(parents=True)
        tifffile.imwrite(folder / "CD3D_image.ome_7.tif", np.zeros((64, 64), np.uint8))
        (folder / "._CD3D_image.ome_7.tif").write_text("left by macOS")
    for start in (tmp_path, tmp_path / "CSPOT" / "Thumbnails", tmp_path / "CSPOT" / "Thumbnails" / "CD3D"):
        assert {marker: len(paths) for marker, paths in find_thumbnails([start]).items()} == {"CD3D": 2}
