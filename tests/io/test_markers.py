import logging

import numpy as np
import pytest

from stainwise.errors import InputError
from stainwise.io.markers import Marker, read_marker_names, resolve_markers
from stainwise.io.raster import ArrayRaster


def image(names=(None, None, None)):
    return ArrayRaster(np.zeros((len(names), 2, 2)), names, "image.tif")


def channels(markers):
    return {marker.name: marker.channel for marker in markers}


def test_names_come_from_the_image_with_repeats_numbered():
    markers = resolve_markers(image(["DAPI", "CD3", "DAPI", None]), None)
    assert channels(markers) == {"DAPI_1": 0, "CD3": 1, "DAPI_2": 2, "Channel_4": 3}


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("marker_name\nA\nB\nC\n", {"A": 0, "B": 1, "C": 2}),
        ("A\nB\nC\n", {"A": 0, "B": 1, "C": 2}),
        ("Channel Number;Marker Name\n3;C\n1;A\n", {"C": 2, "A": 0}),
        ("channel_number,marker_name\n3,C\n1,A\n2,B\n", {"C": 2, "A": 0, "B": 1}),
        ("channel_number,marker_name\n21,A\n22,B\n23,A\n", {"A_1": 0, "B": 1, "A_2": 2}),
        ("channel_number,marker_name\n0,A\n1,B\n2,C\n", {"A": 0, "B": 1, "C": 2}),
        ("channel_number,marker_name\n1,A\n2,B\n1,C\n", {"A": 0, "B": 1, "C": 2}),
        ("channel,target\nNd142,A\nNd143,\nNd144,C\n", {"A": 0, "C": 2}),
        ("marker_name,remove\nA,\nB,TRUE\nC,\n", {"A": 0, "B": 1, "C": 2}),
        ("marker_name,remove\nA,\nB,TRUE\nC,\nD,\n", {"A": 0, "C": 1, "D": 2}),
    ],
)
def test_rows_find_their_channels(text_file, content, expected):
    assert channels(resolve_markers(image(), text_file(content))) == expected


def test_a_subset_may_go_by_the_images_names(text_file):
    markers = resolve_markers(image(["DAPI", "Ki-67", "DAPI"]), text_file("marker_name\nDAPI_2\nKI67\n"))
    assert channels(markers) == {"DAPI_2": 2, "KI67": 1}


def test_cspot_headers_and_compartments(text_file):
    sheet = text_file("Channel,Marker,cspotmodel,Compartment\n1,DNA,,Nuclear\n2,CD3,tcell,\n")
    assert resolve_markers(image(), sheet) == [Marker("DNA", 0, "nucleus"), Marker("CD3", 1, None, "tcell")]
    assert read_marker_names(sheet) == ["DNA", "CD3"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("marker_name\nA\nB\n", "lists 2 markers but image.tif has 3 channels"),
        ("channel_number,marker_name\n21,A\n22,B\n", "21 on line 2 is not within 1 to 3"),
        ("channel_number,marker_name\n2,A\n2,B\n", "2 on line 3 is repeated"),
        ("channel_number,marker_name\n1,A\n,B\n", "line 3: ''"),
        ("marker_name\n", "lists no markers"),
        ("channel_number,stain\n1,A\n", "no column marker_name"),
        ("marker_name\nA\nArea\nC\n", "named Area, which is a column of the results"),
        ("marker_name\nA\nA\nA_1\n", "two markers named A_1"),
        ("marker_name,compartment\nA,golgi\nB,\nC,\n", "line 2: 'golgi' is not a compartment"),
    ],
)
def test_faulty_sheets(text_file, content, cause):
    with pytest.raises(InputError, match=f"sheet.csv.*{cause}"):
        resolve_markers(image(), text_file(content))


def test_only_real_disagreement_is_warned_of(text_file, caplog):
    sheet = text_file("marker_name\nDNA_1\nKi67\nCD3\n")
    with caplog.at_level(logging.WARNING):
        resolve_markers(image(["DNA", "KI-67", "Channel:0:2"]), sheet)
        assert not caplog.text
        resolve_markers(image(["DNA", "KI-67", "CD8"]), sheet)
    assert "channel 3 is CD3 in the sheet but CD8 in the image" in caplog.text


def test_a_real_backsub_sheet_fits_the_image_before_and_after(shared_data):
    sheet = shared_data / "formats" / "backsub_markers.csv"
    assert resolve_markers(image([None] * 20), sheet)[3] == Marker("TREM_150_Cy5", 3)
    assert resolve_markers(image([None] * 18), sheet)[1] == Marker("TREM_150_Cy5", 1)
