import zipfile

import pytest

from stainwise.errors import InputError
from stainwise.io import model
from stainwise.io.model import ModelFile, read_model, write_model

STORED = ModelFile("cells", {"note": "x"}, {"0.onnx": bytes(5000)})


@pytest.fixture
def path(tmp_path):
    write_model(tmp_path / "m.zip", STORED)
    return tmp_path / "m.zip"


def test_round_trip(path):
    assert read_model(path, "cells") == STORED


def test_a_model_for_another_command(path):
    with pytest.raises(InputError, match=r"m\.zip is a model for cells"):
        read_model(path, "regions")


def test_an_archive_that_expands_past_the_limit(path, monkeypatch):
    monkeypatch.setattr(model, "MAX_UNPACKED_BYTES", 4000)
    with pytest.raises(InputError, match="unpacks to more than the limit"):
        read_model(path, "cells")


def test_a_newer_or_damaged_file(path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("manifest.json", '{"format_version": 2, "kind": "cells"}')
    with pytest.raises(InputError, match="upgrade stainwise"):
        read_model(path, "cells")
    path.write_bytes(path.read_bytes()[:40])
    with pytest.raises(InputError, match="not a readable stainwise model"):
        read_model(path, "cells")
