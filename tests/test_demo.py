import re


def test_the_demo_scores_itself_and_ends_with_its_report(stainwise, tmp_path):
    said = stainwise("demo", "--out", tmp_path).stderr
    assert said.strip().endswith(str(tmp_path.resolve() / "results" / "demo_report.html"))
    assert int(re.search(r"(\d+)% of cells are in their true region", said)[1]) >= 95
    assert "candidate" in (tmp_path / "results" / "lung_report.html").read_text()
