from pathlib import Path

import pytest

from stainwise.errors import InputError
from stainwise.names import match_name, near_matches, same_sample, sample_name


@pytest.mark.parametrize(
    ("name", "match"),
    [("PD1", "PD1"), ("pd1", None), ("ki 67", "Ki-67"), ("cd4+", "CD4+"), ("CD4-", None), ("SMA", None), ("?", None)],
)
def test_a_match_is_exact_or_unique(name, match):
    assert match_name(name, ["PD1", "PD-1", "Ki-67", "CD4+", "\u03b1SMA", "!"]) == match


def test_near_matches_come_best_first():
    assert near_matches("dapi", ["CD3", "DAPI_cycle_12", "DAPI_1"]) == ["DAPI_1", "DAPI_cycle_12"]


def test_samples_differ_by_punctuation_but_not_by_case_or_composition():
    assert same_sample("Caf\u00e9 1", "cafe\u0301 1")
    assert not same_sample("1-12", "11-2")


def test_sample_names():
    assert sample_name(None, Path("in/slide.v2.OME.tiff")) == "slide.v2"
    assert sample_name(None, Path("in/core.1")) == "core.1"
    assert sample_name("Jo's $5 slide", Path("a.tif")) == "Jo's $5 slide"


@pytest.mark.parametrize("given", ["", "..", "a/b", "a\\b", "a\nb", "x" * 300])
def test_names_that_cannot_start_a_file_name(given):
    with pytest.raises(InputError, match="--sample"):
        sample_name(given, Path("a.tif"))
