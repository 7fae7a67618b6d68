import cv2
import numpy as np
import pytest
import shapely

from stainwise.io.lut import read_lut
from stainwise.io.polygons import Region
from stainwise.io.raster import ArrayRaster
from stainwise.regions.cells import cells_in_regions, name_cell
from stainwise.regions.field import Field, Panel

PANEL = Panel(("SOX9",), ("green",), (0, 1), True)


def test_touching_nuclei_are_split_once_across_tiles():
    planes = np.zeros((2, 110, 900), np.uint8)
    centres = [(x, y) for y in range(20, 95, 15) for x in range(20, 880, 15)]
    for x, y in centres:
        cv2.circle(planes[int(y == 50)], (x, y), 7, 200, cv2.FILLED)
    region = Region("distal acinar tubule bud", shapely.box(0, 0, 900, 110))
    cells = cells_in_regions(Field(ArrayRaster(planes), PANEL, 2), [region], 8, read_lut(), 1)
    nearest = [min(centres, key=lambda c: np.hypot(*np.subtract(c, each.shape.centroid.coords[0]))) for each in cells]
    assert sorted(nearest) == sorted(centres)
    assert [each.notes["positive"] == "SOX9" for each in cells] == [y == 50 for _, y in nearest]


def test_a_channel_of_noise_makes_no_cell_positive():
    planes = np.random.default_rng(0).normal(500, 20, (2, 100, 100)).astype(np.float32)
    cv2.circle(planes[0], (50, 50), 8, 3000, cv2.FILLED)
    region = Region("distal acinar tubule bud", shapely.box(20, 20, 80, 80))
    cells = cells_in_regions(Field(ArrayRaster(planes), PANEL, 2), [region], 8, read_lut(), 1)
    assert [each.notes["positive"] for each in cells] == [""]


@pytest.mark.parametrize(
    ("positive", "expected"),
    [
        (["SOX9"], "distal acinar tubule epithelial cell"),
        (["SOX9", "SFTPC"], "immature type II pneumocyte"),
        (["HOPX"], "immature type I pneumocyte"),
        (["ACTA2"], None),
        ([], None),
    ],
)
def test_the_ontology_names_cells(positive, expected):
    lut = read_lut()
    types = [lut.cell_types[label] for label in lut.structure("distal acinar tubule bud").cell_types]
    negative = [probe for probe in ("SOX9", "SFTPC", "HOPX", "ACTA2") if probe not in positive]
    assert getattr(name_cell(positive, negative, types, lut), "label", None) == expected
