import subprocess
import sys
from pathlib import Path

import pytest

from stainwise.errors import InputError
from stainwise.io.lut import CellType, Lut, Protein, Structure, read_lut

FIXTURE = Path(__file__).parents[1] / "fixtures" / "lut-v1.json"
LUT = read_lut(None)
VERSION_1 = Lut(
    {"WT1": Protein("x:1", "WT1", ("WAGR",), (), "nucleus", ("podocyte",), ("tuft",), ("glomerulus",), ("capsule",))},
    {"podocyte": CellType("x:2", "podocyte", (), (), ("WT1",), ("PAX2",), ("WT1",), ("NPHS1",), ("kidney",))},
    {
        "glomerulus": Structure(
            *("x:3", "glomerulus", ("renal tuft",), ("tissue area",), ("WT1",), ("CLDN1",), ("PAX2",), ("tuft",)),
            *(("podocyte",), ("podocyte",), ("podocyte",), ("kidney",), ("E16.5",), "E14.5", "P7"),
        )
    },
    ("E14.5", "E16.5", "P7"),
)


def allowed(*args, **options):
    return {structure.label for structure in LUT.allowed_structures(*args, **options)}


def test_version_1_opens_whole():
    assert read_lut(FIXTURE) == VERSION_1


def test_reading_needs_no_heavy_library():
    code = "import sys; from stainwise.io.lut import read_lut; read_lut(); print({'rdflib', 'numpy'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"format"', "format", "is not JSON"),
        ("stainwise-lut", "other", "not a stainwise look-up table"),
        ('"version": 1', '"version": 2', "has version 2"),
        ('"nucleus"', '"golgi"', "damaged.*golgi"),
        ('["WAGR"]', '"WAGR"', "damaged.*WAGR"),
        ('"label": "podocyte"', '"label": "other"', "damaged.*podocyte"),
    ],
)
def test_bad_tables_are_refused(tmp_path, old, new, message):
    (tmp_path / "lut.json").write_text(FIXTURE.read_text().replace(old, new))
    with pytest.raises(InputError, match=f"lut.json .*{message}"):
        read_lut(tmp_path / "lut.json")


def test_age_panel_and_organ_rule_structures_out():
    panel, tubules = ["SOX9", "SFTPC", "ACTA2"], {"distal acinar tubule bud", "proximal acinar tubule"}
    others = {"bronchiole", "bronchial artery", "respiratory system blood vessel"}
    assert allowed(panel, "E16.5", "mouse", "lung") >= tubules | others
    assert allowed(panel, "E16.5") - allowed(panel, "P07") == tubules
    assert allowed(panel, "twenty months old", "homo sapiens").isdisjoint(tubules)
    assert allowed(panel, "E80", "homo sapiens") >= tubules
    assert allowed(["SOX9", "DAPI"], "E16.5") == {"distal acinar tubule bud"}
    assert allowed(panel, organ="kidney") == {"blood vessel", "stroma", "vessel"}


def test_what_cannot_be_interpreted_rules_nothing_out(caplog):
    assert allowed(["DAPI", "mystery"], "pseudoglandular") == set(LUT.structures)
    assert "'pseudoglandular' rules out no structure" in caplog.text


def test_areas_know_which_cells_to_expect():
    areas = {structure.label for structure in LUT.structures.values() if structure.is_area}
    assert areas == {"B-cell follicle", "T-cell zone", "epithelium or tumour", "stroma", "vessel"}
    follicle = LUT.structure("b cell follicle")
    names = ("B cells", "likely-Treg", "Immune", "Tumor", "Unknown")
    assert [LUT.expects(follicle, name) for name in names] == [True, True, True, False, None]
    assert LUT.structure("UBERON:0002186").label == "bronchiole"
