import csv
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stainwise.io.lut import read_lut
from stainwise.ontology.spelling import key

LUT = read_lut(None)
NAMES = [(name, protein.label) for protein in LUT.proteins.values() for name in (protein.label, *protein.aliases)]


@pytest.mark.parametrize(
    ("probe", "label"),
    [
        ("cd8\N{GREEK SMALL LETTER ALPHA}", "CD8"),
        ("\N{GREEK SMALL LETTER BETA}-Catenin", "beta-catenin"),
        ("CD4 Cy7", "CD4"),
        ("CD3_2", "CD3"),
        ("CD4_5", "CD4"),
        ("CD45_RO", "CD45RO"),
        ("TIM_3", "TIM-3"),
        ("141Pr_aSMA", "ACTA2"),
        ("CD20(Dy161Di)", "CD20"),
        ("Er168_Ki-67", "Ki-67"),
        ("FoxP3 (Opal 570)", "FOXP3"),
        ("CD68_300_TRITC", "CD68"),
        ("ECAD_cellMask", "E-cadherin"),
        ("Rabbit anti-human CD3 antibody", "CD3"),
        ("CD31/PECAM-1", "CD31"),
        ("Hoechst 33342", "DNA"),
        ("DNA_6", "DNA"),
        ("pHH3", "phospho-histone H3"),
        ("actin", "actin"),
    ],
)
def test_spellings_resolve(probe, label):
    assert LUT.protein(probe).label == label


@pytest.mark.parametrize(
    "probe",
    [
        *("", "CD1", "CD11", "CD1_1", "CD32", "CD45RC", "CD3/CD20", "CD3 (CD20)", "CD111_CD3", "NKX2-5", "SOX17"),
        *("Cytokeratin 13", "Cytokeratin_13", "collagen VI", "PIN1", "pEGFR", "EGFR (pY1068)", "phospho-p53"),
        *("Cy5", "Goat anti-mouse", "Granyzme B", "CD3 isotype", "(" * 150, "CD3_" * 1000),
    ],
)
def test_other_proteins_and_typos_do_not_resolve(probe):
    assert LUT.protein(probe) is None
    assert LUT.compartment(probe) == "unknown"


def test_no_built_in_name_is_shared_by_two_proteins():
    assert [(name, label) for name, label in NAMES if getattr(LUT.protein(name), "label", None) != label] == []
    assert len(LUT.proteins) >= 180


@given(
    st.sampled_from(NAMES),
    st.sampled_from([str.upper, str.lower, str.title]),
    st.sampled_from(["", "Anti-", "anti ", "159Tb_"]),
    st.sampled_from(["", " Cy5", "_AF647", "-FITC", " (Opal 520)", "_cycle2", " "]),
)
def test_case_and_tags_never_change_the_protein(named, case, before, after):
    name, label = named
    assert LUT.protein(before + case(name) + after).label == label


@given(st.integers(1, 400))
def test_a_cd_number_resolves_only_to_itself(number):
    if protein := LUT.protein(f"CD{number}_2"):
        assert f"cd{number}" in map(key, (protein.label, *protein.aliases))


def test_a_typo_gets_near_matches(caplog):
    LUT.warn_of_unknown(["CD3", "Granyzme B"])
    assert [record.getMessage() for record in caplog.records] == [
        "The ontology does not know the probe 'Granyzme B'; did you mean granzyme B or granzyme K?"
    ]


def test_real_panels_resolve(shared_data):
    probes = {
        probe for panel in json.loads((shared_data / "regions/panels.json").read_bytes()) for probe in panel["probes"]
    }
    for sheet in shared_data.glob("*/*/markers.csv"):
        probes.update(row["marker_name"] for row in csv.DictReader(sheet.read_text().splitlines()))
    probes.update((shared_data / "tables/cycif-30plex/example_data.csv").read_text().split(",", 49)[1:49])
    assert {probe for probe in probes if not LUT.protein(probe)} == {"Background", "BG1", "BG2", "BG3", "Granyzme B"}
