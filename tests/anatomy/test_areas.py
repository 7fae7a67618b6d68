import numpy as np
import pytest
import shapely

from stainwise.anatomy.areas import find_areas
from stainwise.anatomy.locate import containing
from stainwise.io.lut import read_lut
from stainwise.simulate import panel
from stainwise.simulate.layout import Architecture, lay_out

LUT = read_lut()
GRID = np.mgrid[5:400:10, 5:400:10].reshape(2, -1).T.astype(float)


def areas_of(points, names):
    distinct, codes = np.unique(names, return_inverse=True)
    regions = find_areas(points, codes, [LUT.cell_type(name) for name in distinct], LUT)
    holder = containing(points, np.array([region.shape for region in regions], object))
    return regions, np.array([*(region.label for region in regions), ""])[holder]


@pytest.mark.parametrize("diameter", [6, 40])
def test_simulated_cells_get_their_true_area_at_any_magnification(diameter):
    rng = np.random.default_rng(diameter)
    layout = lay_out(rng, (90 * diameter, 90 * diameter), Architecture(diameter, patch=12))
    area, types = panel.assign_types(rng, layout, 12)
    names = np.array([cell.name for cell in panel.CELL_TYPES])[types]
    names[rng.random(len(names)) < 0.05] = "Unknown"
    regions, given = areas_of(np.column_stack([layout.x, layout.y]), names)
    assert (given == np.array([LUT.structure(name).label for name in panel.AREAS])[area]).mean() >= 0.95
    shapes = [region.shape for region in regions]
    assert shapely.is_valid(shapes).all()
    assert shapely.union_all(shapes).area == pytest.approx(shapely.area(shapes).sum(), rel=1e-3)


def test_tissue_of_no_known_make_up_is_left_unnamed():
    names = np.where(GRID[:, 0] < 200, "B cell", "Unknown")
    names[-7::-97] = "T cell"
    _, given = areas_of(GRID, names)
    assert set(given[GRID[:, 0] < 180]) == {"B-cell follicle"} and set(given[GRID[:, 0] > 240]) == {""}


def test_a_dozen_cells_make_a_vessel_but_not_a_follicle():
    clump = np.hypot(*(GRID - 200).T) < 20
    assert {r.label for r in areas_of(GRID, np.where(clump, "B cell", "T cell"))[0]} == {"T-cell zone"}
    assert {r.label for r in areas_of(GRID, np.where(clump, "endothelial cell", "T cell"))[0]} == {
        "T-cell zone",
        "vessel",
    }


def test_outlines_hug_the_tissue_and_leave_out_the_glass():
    core = GRID[np.hypot(*(GRID - 200).T) < 150]
    regions, given = areas_of(np.vstack([core, core + 5000]), ["T cell"] * 2 * len(core))
    assert len(regions) == 2 and (given == "T-cell zone").all()
    assert regions[0].shape.area == pytest.approx(100 * len(core), rel=0.15)


@pytest.mark.parametrize("points", [GRID[:1], GRID[:40], np.zeros((40, 2))])
def test_one_cell_a_line_or_a_heap_is_no_error(points):
    assert len(areas_of(points, ["T cell"] * len(points))[0]) <= 1
