import pytest

from stainwise.errors import InputError
from stainwise.io.gates import read_gates

MARKERS = ["CD3", "Ki-67", "CD8A"]


@pytest.mark.parametrize(
    "content",
    [
        "markers,gates\nCD3,7.5\nKI67,8\nCD8A,\n",
        "markers;s-11;s1-1\nCD3;1;7,5\nKi-67;2;8\nCD8A;3;NA\n",
        "markers,s1-1--unmicst_cell\nCD3,7.5\nKi-67,8\n",
        "markers,gates,S1-1\nCD3,1,7.5\nKi-67,8,\n",
        "sample,marker,value\ns1-1,CD3,7.5\n,CD3,1\n*,Ki-67,8\ns-11,CD20,3\n",
        "Sample,Marker,Value\ns1-1,CD3,7.5\nS1-1,Ki-67,8\n",
    ],
)
def test_each_form_gives_the_samples_gates(text_file, content):
    assert read_gates(text_file(content), "s1-1", MARKERS) == {"CD3": 7.5, "Ki-67": 8}


def test_a_sample_without_overrides_is_noted(text_file, caplog):
    assert read_gates(text_file("sample,marker,value\nslide1,CD3,7\n"), "slide_1", MARKERS) == {}
    assert "did you mean slide1" in caplog.text


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("markers,gates\nCD8,7\nPAX5,7\n", r"CD8 \(did you mean CD8A.*on line 2, PAX5 on line 3"),
        ("markers,other\nCD3,7\n", "no column for sample s"),
        ("markers,s--a_cell,s--b_cell\nCD3,7,8\n", "several columns"),
        ("markers,gates\nCD3,2440\n", "line 2.*log1p.*7.800"),
        ("markers,gates\nCD3,inf\n", "line 2: 'inf'"),
        ("markers,gates\nCD3,7\ncd3,8\n", "line 3 sets a second"),
        ("sample,marker\ns,CD3\n", "no value column"),
    ],
)
def test_faulty_gates(text_file, content, cause):
    with pytest.raises(InputError, match=f"sheet.csv.*{cause}"):
        read_gates(text_file(content), "s", MARKERS)
