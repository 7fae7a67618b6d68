import pytest

from stainwise.errors import InputError
from stainwise.io.samplesheet import read_samplesheet

ROWS = [
    {"sample": "007", "image": "a b.tif", "mask": "s3://bucket/$m.tif"},
    {"sample": "it's", "image": "c.tif", "mask": "d.tif", "mask_plane": "2"},
]


def read(tmp_path, text):
    (tmp_path / "samples.csv").write_text(text, encoding="utf-8")
    return read_samplesheet(tmp_path / "samples.csv")


@pytest.mark.parametrize(
    "text",
    [
        "sample,image,mask,mask_plane\n007,a b.tif,s3://bucket/$m.tif,\nit's,c.tif,d.tif,2\n",
        "\ufeffStudy 3\r\n\r\nSample ID;Image;Patient;Mask path;Mask plane\r\n"
        "007; a b.tif ;P1;s3://bucket/$m.tif\r\n;;;;\r\nit's;c.tif;P2;d.tif;2.0\r\n",
    ],
)
def test_names_and_paths_stay_text_however_the_sheet_is_saved(tmp_path, text):
    assert read(tmp_path, text) == ROWS


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("sample,image,mask\n", "lists no samples"),
        ("sample,image\na,b\n", "no mask column"),
        ("sample,image,mask\nA,b,c\na,d,e\n", "sample a on lines 2 and 3"),
        ("sample,image,mask\n../a,b,c\n", "line 2: the sample name"),
        ("sample,image,mask\n,b,c\n", "line 2: the sample name"),
        ("sample,image,mask,tabel\na,b,c,d\n", "did you mean table"),
        ("sample,image,mask,mask_plane\na,b,c,top\n", "line 2"),
    ],
)
def test_faults_are_named(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text)
