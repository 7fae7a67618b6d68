from dataclasses import replace

import pytest

from stainwise.errors import InputError
from stainwise.io.labels import read_labels
from stainwise.io.lut import read_lut
from stainwise.io.markers import Marker
from stainwise.io.thumbnails import find_thumbnails
from stainwise.teach.choose import Choice
from stainwise.teach.curate import write_page
from stainwise.teach.gather import read_marker
from stainwise.teach.thumbnails import write_thumbnails

CENTRE = "canvas => [...canvas.getContext('2d').getImageData(canvas.width / 2, canvas.width / 2, 1, 1).data]"


def visit(page, path):
    page.goto(path.as_uri())
    page.wait_for_selector("figure.current")


def saved(page, folder):
    with page.expect_download() as download:
        page.click("#save")
    assert download.value.suggested_filename == "labels.csv"
    download.value.save_as(folder / "saved.csv")
    return [tuple(row) for row in read_labels(folder / "saved.csv").to_numpy()]


@pytest.fixture(scope="module")
def by_doubt(offered):
    cells = [thumbnail.cell for thumbnail in read_marker(find_thumbnails([offered])["X"])]
    return [cell.cell_id for cell in sorted(cells, key=lambda cell: abs(cell.score - 0.5))]


def test_keys_and_clicks_label_cells_survive_a_reload_and_are_saved(page, offered, by_doubt, stainwise, tmp_path):
    stainwise("curate", "--thumbnails", offered, "--out", tmp_path / "page.html")
    visit(page, tmp_path / "page.html")
    for key in ("p", "N", "s", "p", "Backspace", "ArrowRight", "n"):
        page.keyboard.press(key)
    page.locator("figure").nth(6).get_by_text("Positive").click()
    page.locator(".picture").nth(7).click(click_count=2)
    page.reload()
    page.wait_for_selector("figure.current")
    assert page.inner_text("#counts") == "2 positive · 3 negative · 1 skipped · 34 left"
    expected = {0: True, 1: False, 4: False, 6: True, 7: False}
    assert saved(page, tmp_path) == [("one", "X", by_doubt[place], side) for place, side in expected.items()]


def test_the_toggles_and_contrast_change_the_picture(page, offered, tmp_path):
    write_page([offered], tmp_path / "page.html")
    visit(page, tmp_path / "page.html")

    def centres():
        return page.locator("canvas").evaluate_all(f"all => all.map({CENTRE})")

    plain = centres()
    page.fill("#gain", "2")
    assert sum(pixel[0] for pixel in centres()) > sum(pixel[0] for pixel in plain)
    page.keyboard.press("d")
    assert all(pixel[2] > 150 for pixel in centres())
    assert min(pixel[2] for pixel in plain) < 50
    assert page.locator("path").first.is_visible()
    page.keyboard.press("o")
    assert not page.locator("path").first.is_visible()


def test_earlier_labels_are_shown_and_none_is_lost(page, field, offered, by_doubt, save_labels, tmp_path):
    earlier = field.truth[[by_doubt[0], *field.truth.index.difference(by_doubt)[:2]]]
    write_page([offered], tmp_path / "page.html", labels=save_labels(tmp_path / "l.csv", earlier))
    visit(page, tmp_path / "page.html")
    assert page.inner_text("#counts").endswith("39 left")
    assert saved(page, tmp_path) == [("one", "X", cell, side) for cell, side in earlier.items()]


def test_names_stay_text_in_the_page_and_in_the_file(page, field, offered, tmp_path):
    name = '=CD3, "</script><b>'
    sample = replace(field.sample, name="-<i>é", markers=[Marker(name, 1)])
    write_thumbnails(sample, tmp_path / "t", read_lut(), Choice(count=2), threads=1)
    write_page([offered, tmp_path / "t"], tmp_path / "page.html")
    visit(page, tmp_path / "page.html")
    page.select_option("#marker", name)
    page.get_by_text("· -<i>é").first.wait_for()
    assert page.inner_text("#asked") == name
    assert page.is_disabled("#dna")
    page.keyboard.press("p")
    assert [row[:2] for row in saved(page, tmp_path)] == [("-<i>é", name)]
    assert "'=CD3" in (tmp_path / "saved.csv").read_text()


def test_an_empty_folder_is_refused(tmp_path):
    with pytest.raises(InputError, match="no thumbnails in"):
        write_page([tmp_path], tmp_path / "page.html")
