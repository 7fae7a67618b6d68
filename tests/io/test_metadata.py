import json

import pytest

from stainwise.errors import InputError
from stainwise.io.metadata import Metadata, read_metadata, write_metadata


def read(tmp_path, content):
    (tmp_path / "metadata.json").write_text(json.dumps(content))
    return read_metadata(tmp_path / "metadata.json")


def test_as_people_type_it(tmp_path):
    typed = {
        "Probes": ["CCSP ", "TTF-1"],
        "Colours": ["Red", " Grey"],
        "magnification": "60x",
        "Age": "P07",
        "specimen": 3,
    }
    metadata = read(tmp_path, typed)
    assert metadata == Metadata(("CCSP", "TTF-1"), ("red", "white"), age="P07", magnification=60)
    assert metadata.scale == 48
    write_metadata(tmp_path / "again.json", metadata)
    assert read_metadata(tmp_path / "again.json") == metadata
    assert read(tmp_path, {"magnification": 20, "cell radius": 5.5}).scale == 5.5


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ([], "one JSON object"),
        ({"probes": ["a", "b"], "colors": ["red"]}, "2 probes but 1 colors"),
        ({"probes": ["a", "A"]}, "twice"),
        ({"probes": "a, b"}, "a list of names"),
        ({"probes": ["a"], "colors": ["pink"]}, "'pink'"),
        ({"magnification": "high"}, "write a number"),
        ({"magnifcation": "60X"}, 'did you mean "magnification"'),
    ],
)
def test_bad_metadata(tmp_path, content, cause):
    with pytest.raises(InputError, match=rf"metadata\.json.*{cause}"):
        read(tmp_path, content)


def test_real_panels(tmp_path, shared_data):
    for panel in json.loads((shared_data / "regions" / "panels.json").read_text()):
        assert read(tmp_path, panel).colors == tuple(color.lower() for color in panel["colors"])
