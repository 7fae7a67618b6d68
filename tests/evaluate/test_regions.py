import pytest
import shapely

from stainwise.errors import InputError
from stainwise.evaluate.regions import Counts, evaluate_regions, score_regions
from stainwise.io.polygons import Outlines, Region, read_regions, write_geojson, write_regions_json


def square(label, left):
    return Region(label, shapely.box(left, 0, left + 99, 99))


def test_matches_need_the_label_and_half_the_union_and_count_once():
    true = [square("a", 0), square("a", 200), square("b", 400)]
    predicted = [square("A", 33), square("a", 0), square("a", 234), square("c", 400)]
    report = score_regions([(predicted, true)])
    assert report.by_label == {"a": Counts(2, 3, 1), "b": Counts(1, 0, 0), "c": Counts(0, 1, 0)}
    assert (report.overall.f1, report.macro_f1) == pytest.approx((2 / 7, 0.4 / 3))
    assert score_regions([(predicted[:1], true[:1])]).overall.f1 == 1
    assert "macro F1 0.133" in str(report)


def test_a_result_is_scored_against_the_image_it_is_named_for(tmp_path):
    truth, result = tmp_path / "regions.json", tmp_path / "two_regions.geojson"
    write_regions_json(truth, {"one.tif": Outlines([square("a", 0)]), "two.ome.tif": Outlines([square("a", 200)])})
    write_geojson(result, [square("a", 200)])
    assert evaluate_regions(result, truth).overall == Counts(1, 1, 1)
    assert evaluate_regions(result, truth, image="one").overall == Counts(1, 1, 0)
    with pytest.raises(InputError, match="no image three"):
        evaluate_regions(result, truth, image="three")


def test_published_figures_are_reproduced(shared_data):
    ours, truth = (
        shared_data / "regions" / "odifmap_predictions.json",
        shared_data / "regions" / "lungmap" / "regions.json",
    )
    images = sorted(path.name for path in truth.parent.glob("*.jpg"))
    scores = [score_regions([(read_regions(ours, name), read_regions(truth, name))]).overall.f1 for name in images]
    assert [round(score, 3) for score in scores] == [0.613, 0.709, 0.583]
    assert evaluate_regions(ours, truth).overall == Counts(391, 540, 296)
