import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from stainwise.io.csv_out import write_csv
from stainwise.io.text import read_rows


def test_formulas_are_guarded_but_numbers_are_not(tmp_path):
    frame = pd.DataFrame({"=A1": ["@x", "-1.5"], "type": pd.Categorical(["+T", None]), "x": np.float32([-0.1, np.nan])})
    write_csv(tmp_path / "out.csv", frame)
    assert (tmp_path / "out.csv").read_text() == "'=A1,type,x\n'@x,'+T,-0.1\n-1.5,,\n"


@given(st.lists(st.text("=+-@',\"\n1a", min_size=1).filter(lambda text: text == text.strip()), min_size=1))
def test_text_comes_back_as_it_was(tmp_path_factory, texts):
    path = tmp_path_factory.getbasetemp() / "text.csv"
    write_csv(path, pd.DataFrame({texts[0]: texts, "n": 1}))
    assert [cells[0] for _, cells in read_rows(path)] == [texts[0], *texts]


def test_long_and_empty_frames(tmp_path):
    frame = pd.DataFrame({"id": np.arange(70_000), "name": ["a"] * 69_999 + ["b,c"]})
    for part in (frame, frame[:0]):
        write_csv(tmp_path / "out.csv", part)
        assert pd.read_csv(tmp_path / "out.csv").to_dict("list") == part.to_dict("list")
