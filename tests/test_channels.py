import pytest

from stainwise.channels import why_not_a_marker
from stainwise.io.lut import read_lut


@pytest.mark.parametrize("name", ["DAPI", "DNA_6", "DNA1", "Hoechst2", "dapi-01"])
def test_dna_stains(name):
    assert "DNA" in why_not_a_marker(name, read_lut())


@pytest.mark.parametrize(
    "name", ["Blank", "empty_2", "BG1", "AF488", "A488_background", "Autofluorescence", "Sample AF"]
)
def test_blank_channels(name):
    assert "blank" in why_not_a_marker(name, read_lut())


@pytest.mark.parametrize("name", ["pDNAPK", "CD4", "AFP", "A20", "BGN", "CD3 AF488", "Channel_3"])
def test_markers_with_like_names(name):
    assert why_not_a_marker(name, read_lut()) is None
