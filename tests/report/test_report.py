import re

import numpy as np
import pytest
import shapely
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from stainwise.anatomy.join import join_regions
from stainwise.errors import InputError
from stainwise.io.lut import read_lut
from stainwise.io.polygons import Region, read_regions, write_geojson
from stainwise.io.raster import ArrayRaster
from stainwise.io.results import read_results, write_results
from stainwise.phenotype.stage import phenotype_file
from stainwise.report.artefacts import artefact_findings
from stainwise.report.examples import Gallery
from stainwise.report.histogram import WIDTH, histogram
from stainwise.report.maps import cell_maps
from stainwise.report.page import percent
from stainwise.report.stage import report_files
from stainwise.simulate.structures import write_structure_fields

RED = (255, 0, 0)


def opened(page, path):
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    page.goto(path.as_uri())
    assert [url for url in asked if not url.startswith("data:")] == [path.as_uri()]
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
    assert page.evaluate("[...document.links].every(link => document.querySelector(link.hash))")
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    assert not re.search(r"\b(nan|None|inf)\b", page.inner_text("body"))
    return page


def report_of(cells, folder, **more):
    write_results(cells, folder)
    return report_files(folder, cells=folder / f"{cells.uns['stainwise']['sample']}.h5ad", **more)


def test_a_runs_report_shows_everything_in_a_browser(page, small_results):
    cells = read_results(small_results / "small.h5ad")
    opened(page, small_results / "small_report.html")
    assert page.locator("h2").all_inner_texts() == ["Needs attention", "Markers", "Cell types", "Regions"]
    assert "CD15" in page.locator(".finding", has_text="absent").inner_text()

    card = page.locator(".marker", has=page.get_by_role("heading", name="CD3", exact=True))
    assert f"{cells.var.loc['CD3', 'positive_cells']:,} positive cells" in card.inner_text()
    assert card.locator("img.map").count() == card.locator("svg").count() == 1
    calls = dict(zip(cells.obs["CellID"], cells[:, "CD3"].X[:, 0] > 0.5, strict=True))
    for title, call in (("Positive", True), ("Negative", False)):
        shown = card.locator(".strip", has_text=title).locator(".ids span").all_inner_texts()
        assert [calls[int(cell)] for cell in shown] == [call] * 6

    epithelial = (cells.obs["phenotype"] == "epithelial cell").sum()
    assert str(epithelial) in page.locator("#tree tr", has_text="epithelial cell").inner_text().split()
    heat = page.locator("#heat tr", has_text="epithelial cell").locator("td").all_inner_texts()
    assert heat[page.locator("#heat thead a").all_inner_texts().index("ECAD")] == "100"

    assert not page.locator(".overlay .plain").is_visible()
    page.get_by_label("Hide the outlines").check()
    assert page.locator(".overlay .plain").is_visible()


def test_the_command_makes_the_same_page_as_the_run(stainwise, small_slide, small_results, tmp_path):
    pixels = "--image", small_slide / "image.ome.tif", "--mask", small_slide / "mask.tif"
    regions = "--regions", small_results / "small_regions.geojson"
    stainwise("report", "--cells", small_results / "small.h5ad", *pixels, *regions, "--out", tmp_path)
    assert (tmp_path / "small_report.html").read_text() == (small_results / "small_report.html").read_text()


def test_spill_over_and_unknown_cells_come_first(page, make_cells, tmp_path):
    cells = make_cells(["CD3 ECAD"] * 15 + ["CD3 CD8"] * 30 + ["ECAD"] * 20 + [""] * 35)
    text = opened(page, report_of(cells, tmp_path)).inner_text("#attention")
    assert "ECAD (epithelial cell) with CD3 (T cell): 15 cells, 43% of those with ECAD" in text
    assert "35% of the cells are of unknown type" in text and "CD8" not in text


def test_a_clean_sample_raises_no_alarm(page, make_cells, tmp_path):
    cells = make_cells(["CD3", "CD3 CD8", "CD20", "ECAD"] * 20)
    assert opened(page, report_of(cells, tmp_path)).locator(".finding").count() == 0


def test_a_fold_and_a_bubble_are_found_but_a_clump_of_one_type_is_not():
    points = np.mgrid[0:600:10, 0:600:10].reshape(2, -1).T.astype(float)
    means = np.random.default_rng(0).lognormal(0, 0.3, (len(points), 8))
    fold, bubble, clump = (np.abs(points - (x, 145)).max(axis=1) < 40 for x in (145, 325, 505))
    means[clump, :4] *= 10
    assert not list(artefact_findings(points, means, np.arange(8), 10))
    means[fold] *= 5
    means[bubble] /= 5
    dark, bright = artefact_findings(points, means, np.arange(8), 10)
    assert (dark.title, dark.items[0][0]) == ("1 area dark in nearly every channel", "36 cells around x=325, y=145")
    assert bright.items[0][0] == "36 cells around x=145, y=145"


def test_names_stay_text(page, make_cells, tmp_path):
    marker, kind, place, sample = '<b>CD"3', "<i>T{{7*7}}", "<img src=x> & co", "<u>s'"
    (tmp_path / "rules.csv").write_text(f',,"<b>CD""3"\nall,{kind},pos\n')
    cells = make_cells([marker, ""] * 5, markers=[marker], sample=sample, workflow=tmp_path / "rules.csv")
    join_regions(cells, [Region(place, shapely.box(0, -5, 50, 5))], read_lut())
    text = opened(page, report_of(cells, tmp_path)).inner_text("main")
    assert all(name in text for name in (marker, kind, place, sample))
    assert page.locator("u, img[src=x], h3 b").count() == 0


@pytest.mark.parametrize("count", [0, 1])
def test_no_cell_or_one_has_a_report(page, make_cells, tmp_path, count):
    cells = make_cells(["CD3"] * count)
    join_regions(cells, [Region("stroma", shapely.box(50, 50, 90, 90))], read_lut())
    assert ("There are no cells" in opened(page, report_of(cells, tmp_path)).inner_text("main")) == (not count)


def test_values_that_another_tool_scaled_have_a_report(page, tmp_path):
    (tmp_path / "t.csv").write_text("CellID,CD3,CD20\n1,0.9,0.1\n2,0.2,0.8\n3,0.7,0.2\n")
    phenotype_file(tmp_path / "t.csv", tmp_path)
    assert "2 positive cells" in opened(page, report_files(tmp_path, cells=tmp_path / "t.h5ad")).inner_text("main")


def test_a_field_with_structures_and_no_cells(page, tmp_path):
    (image,) = write_structure_fields(tmp_path, fields=1, size=400)
    true = read_regions(tmp_path / "regions.json")
    found = [Region(each.label, each.shape, {"probability": 0.9 - 0.45 * (n == 3)}) for n, each in enumerate(true)]
    write_geojson(tmp_path / "f_regions.geojson", found)
    opened(page, report_files(tmp_path, image=image, regions=tmp_path / "f_regions.geojson"))
    assert page.inner_text("h1") == "f" and "1 structure named with a probability under" in page.inner_text("main")
    assert page.locator("#structures tbody td").first.inner_text() == "4"
    assert page.locator("#kinds tbody tr").count() == len({each.label for each in true})
    write_geojson(tmp_path / "f_regions.geojson", [])
    opened(page, report_files(tmp_path, image=image, regions=tmp_path / "f_regions.geojson"))
    assert "No structures were found" in page.inner_text("#attention")


def test_another_samples_pixels_are_refused(small_slide, small_results, tmp_path):
    given = {"cells": small_results / "small.h5ad", "image": small_slide / "image.ome.tif"}
    tifffile.imwrite(tmp_path / "other.tif", tifffile.imread(small_slide / "mask.tif")[::-1])
    with pytest.raises(InputError, match=r"other\.tif does not have the cells"):
        report_files(tmp_path, **given, mask=tmp_path / "other.tif")
    with pytest.raises(InputError, match="--markers"):
        report_files(tmp_path, cells=given["cells"], image=tmp_path / "other.tif")
    with pytest.raises(InputError, match="nothing to report"):
        report_files(tmp_path, image=given["image"])
    assert not list(tmp_path.glob("*.html"))


def test_examples_of_a_rare_marker_are_found_while_little_of_the_image_is_read():
    read = set()

    class Watched(ArrayRaster):
        def read(self, channel, window):
            read.add((window.top // 512, window.left // 512))
            return super().read(channel, window)

    points = np.mgrid[20:8192:40, 20:8192:40].reshape(2, -1).T
    ids, blank = np.arange(1, len(points) + 1), np.broadcast_to(np.uint8(0), (8192, 8192))
    positive = np.isin(ids, [77, 30_000])
    gallery = Gallery(Watched(blank), ArrayRaster(blank), None, ids, points, 100)
    rows = gallery.examples(0, 1.0 * positive, 1.0 * positive, positive).rows
    assert {cell for cell, _ in rows[0].cells} == {77, 30_000} and len(rows[1].cells) == 6
    assert len(read) <= 6


def test_maps_put_cells_where_they_are_and_lose_no_rare_cell():
    points = np.random.default_rng(0).uniform(0, (2000, 1000), (100_000, 2))
    (cell_map,) = cell_maps(points, (1000, 2000), [100])
    drawn = (cell_map.highlight((points[:, 0] > 1000) & (points[:, 1] < 500), RED) == RED).all(axis=2)
    assert drawn.shape == (50, 100) and drawn[:25, 50:].all() and drawn.sum() == 25 * 50
    x, y = (points[0] / 20).astype(int)
    assert tuple(cell_map.highlight(np.arange(len(points)) == 0, RED)[y, x]) == RED


@given(arrays(np.float32, st.integers(0, 50), elements=st.floats(-1e6, 1e9, width=32) | st.just(np.nan)))
def test_any_intensities_give_a_chart_or_none(means):
    if chart := histogram(means, means > 1, 0.7):
        assert "nan" not in chart.negative + chart.positive
        assert all(0 <= place <= WIDTH for place, _ in chart.x_ticks)


def test_rounding_hides_no_cells():
    assert [percent(share) for share in (0, 1e-5, 0.034, 0.5, 0.99999, 1)] == [
        "0%",
        "<0.1%",
        "3.4%",
        "50%",
        "99.9%",
        "100%",
    ]
