import pandas as pd
import pytest

from stainwise.errors import InputError
from stainwise.io.labels import read_labels, write_labels


def test_spellings_skips_and_repeats(text_file):
    rows = "CD3;1;Yes\nCD3;1;1\nCD3;2;NEG\nCD3;3;skip\nCD3;4;\nCD8;1;0,0\nCD8;5000000000;TRUE\n"
    assert read_labels(text_file("Marker;cell id;positive\n" + rows)).to_dict("list") == {
        "sample": [""] * 4,
        "marker": ["CD3", "CD3", "CD8", "CD8"],
        "CellID": [1, 2, 1, 5_000_000_000],
        "positive": [True, False, False, True],
    }


@pytest.mark.parametrize("rows", ["", "007,=CD3,1,1\nb,=CD3,1,0\n"])
def test_round_trip(tmp_path, text_file, rows):
    labels = read_labels(text_file("set,marker,CellID,positive\n" + rows))
    assert labels["sample"].tolist() == (["007", "b"] if rows else [])
    assert labels.dtypes.tolist()[2:] == ["int64", "bool"]
    write_labels(tmp_path / "out.csv", labels)
    pd.testing.assert_frame_equal(read_labels(tmp_path / "out.csv"), labels)


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("CD3,1,1\nCD3,1,0\n", "line 3 contradicts"),
        ("CD3,1,0.7\n", "line 2: '0.7'"),
        ("CD3,x,1\n", "line 2: 'x'"),
        (",1,1\n", "line 2 names no marker"),
    ],
)
def test_faulty_labels(text_file, rows, cause):
    with pytest.raises(InputError, match=f"sheet.csv {cause}"):
        read_labels(text_file("marker,CellID,positive\n" + rows))
