from dataclasses import replace
from pathlib import Path

import pytest

from stainwise.errors import InputError
from stainwise.io.model import read_model, write_model
from stainwise.io.region_model import read_region_model, write_region_model

V1 = Path(__file__).parents[1] / "fixtures" / "regions-model-v1.zip"


def test_version_1_opens_whole(tmp_path):
    model = read_region_model(V1)
    assert (model.probes, model.shrink, model.cell_radius) == (["SOX9", "SFTPC", "ACTA2"], 2, 8)
    assert dict(zip(model.labels, model.roles, strict=True))["bronchiole"] == ["negated", None, "surrounding"]
    assert [stage.type for stage in model.settings.stages] == ["color"] * 2 + ["saturation"] * 3
    write_region_model(tmp_path / "again.zip", model)
    assert read_region_model(tmp_path / "again.zip") == model


def test_newer_and_incomplete_models_are_refused(tmp_path):
    stored = read_model(V1, "regions")
    for change, cause in (
        ({"manifest": {**stored.manifest, "version": 2}}, "version 2"),
        ({"parts": {}}, "incomplete"),
    ):
        write_model(tmp_path / "bad.zip", replace(stored, **change))
        with pytest.raises(InputError, match=cause):
            read_region_model(tmp_path / "bad.zip")
