import json

import pytest

from stainwise.errors import InputError
from stainwise.io.lut import BUILT_IN, read_lut, write_lut
from stainwise.ontology.stage import build_lut
from stainwise.phenotype.derive import default_workflow

PREFIXES = """
@prefix : <http://example.org/> . @prefix sw: <urn:stainwise:> . @prefix obo: <http://purl.obolibrary.org/obo/> .
@prefix owl: <http://www.w3.org/2002/07/owl#> . @prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
@prefix skos: <http://www.w3.org/2004/02/skos/core#> .
"""
KIDNEY = """
:nephrin rdfs:subClassOf :protein, [ owl:onProperty :localizes_to ; owl:someValuesFrom :plasmamembrane ] ;
    :has_synonym "NPHS1" .
:WT1 rdfs:subClassOf :protein . :PAX2 rdfs:subClassOf :protein . :claudin rdfs:subClassOf :protein .
:podocyte owl:equivalentClass [ owl:intersectionOf ( :cell
    [ owl:onProperty obo:BFO_0000051 ; owl:someValuesFrom :nephrin ]
    [ owl:complementOf [ owl:onProperty obo:BFO_0000051 ; owl:someValuesFrom :PAX2 ] ] ) ] .
:young_podocyte rdfs:subClassOf :podocyte, [ owl:onProperty :has_part ; owl:someValuesFrom :WT1 ] .
:capsule rdfs:subClassOf :tissue, [ owl:onProperty :has_part ; owl:someValuesFrom :claudin ] .
:tuft rdfs:subClassOf :tissue, [ owl:onProperty :has_part ; owl:someValuesFrom :young_podocyte ] .
:glomerulus rdfs:subClassOf :complex_structure, :glomerulus,
    [ owl:onProperty :has_part ; owl:someValuesFrom :tuft ],
    [ owl:onProperty :surrounded_by ; owl:someValuesFrom :capsule ],
    [ owl:onProperty :existence_starts_at_point ; owl:hasValue :E14.5 ] .
:deep_glomerulus rdfs:subClassOf :glomerulus ; rdfs:label "tief"@de, "deep \\"glomerulus\\" }"@en .
"""


def turtle(tmp_path, text):
    path = tmp_path / "own.owl"
    path.write_text(PREFIXES + text)
    return path


def labels(structures):
    return {structure.label for structure in structures}


def test_the_committed_table_is_up_to_date(tmp_path, stainwise):
    stainwise("ontology", "--out", tmp_path / "lut.json")
    assert (tmp_path / "lut.json").read_text() == BUILT_IN.read_text(), "see the head of core.ttl"


def test_restrictions_are_inherited_through_parts_of_parts(tmp_path):
    lut = build_lut([turtle(tmp_path, KIDNEY)])
    deep = lut.structure('deep "glomerulus" }')
    assert (deep.interior, deep.surrounding, deep.negated) == (("WT1", "nephrin"), ("claudin",), ("PAX2",))
    assert (deep.parents, deep.tissues, deep.cell_types) == (("glomerulus",), ("tuft",), ("young podocyte",))
    assert [lut.role(deep, probe) for probe in ("Nphs1", "claudin", "Pax2")] == ["interior", "surrounding", "negated"]
    assert lut.compartment("anti-NPHS1") == "membrane"
    assert lut.protein("CD3") is None
    assert len(lut.allowed_structures(["WT1"], "P3")) == 2
    assert lut.allowed_structures(["WT1"], "E12.5") == lut.allowed_structures(["PAX2"], "P3") == []
    rules = default_workflow(lut, ["NPHS1", "WT1", "PAX2"]).rules
    assert [*map(str, rules)] == ["all > podocyte: NPHS1 pos, PAX2 neg", "podocyte > young podocyte: WT1 pos"]
    write_lut(lut, tmp_path / "lut.json")
    assert read_lut(tmp_path / "lut.json") == lut


def test_a_file_with_no_root_classes_is_read_by_how_it_uses_its_terms(tmp_path):
    lut = build_lut([turtle(tmp_path, ":WT1 :localizes_to :nucleus . :foot :has_part :WT1 . :tuft :has_part :foot .")])
    assert lut.structure("tuft").cell_types == ("foot",)
    assert lut.protein("wt1").interior_of == ("tuft",)


def test_a_file_that_uses_built_in_terms_extends_them(tmp_path):
    addition = """
    sw:granzyme_B skos:altLabel "GrnzB" . sw:CD68 obo:RO_0001025 sw:plasma_membrane .
    :resident_T_cell rdfs:subClassOf sw:CD8_T_cell, [ owl:onProperty obo:BFO_0000051 ; owl:someValuesFrom sw:CD103 ] .
    :PTPRC rdfs:subClassOf :protein ; skos:altLabel "T200" .
    """
    lut = build_lut([turtle(tmp_path, addition + KIDNEY)])
    assert [lut.protein(probe).label for probe in ("GrnzB", "T200", "PTPRC")] == ["granzyme B", "CD45", "CD45"]
    assert lut.compartment("CD68") == "membrane"
    assert labels(lut.structures.values()) > {"glomerulus", "bronchiole"}
    assert str(default_workflow(lut, ["CD8", "CD103"]).rules[-1]) == "CD8 T cell > resident T cell: CD103 pos"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (":a rdfs:subClassOf :b .", "own.owl has no protein"),
        (":a rdfs:subClassOf sw:T_cel .", r"own.owl uses the term T_cel \(did you mean T_cell"),
        (KIDNEY.replace(":E14.5", ":stage_9"), "own.owl gives .*glomerulus.* the age 'stage 9'"),
    ],
)
def test_useless_or_mistyped_files_are_refused(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        build_lut([turtle(tmp_path, text)])


def test_the_command_lists_structures_and_spares_its_input(tmp_path, stainwise):
    owl = turtle(tmp_path, KIDNEY)
    done = stainwise("ontology", "--owl", owl, "--age", "E16.5", "--probes", "WT1, nephirn")
    assert done.stdout.splitlines() == ['deep "glomerulus" }', "glomerulus"]
    assert "did you mean nephrin?" in done.stderr
    stainwise("ontology", "--owl", owl, "--out", owl, code=2)
    assert owl.read_text().endswith(KIDNEY)


@pytest.fixture(scope="module")
def lungmap(shared_data):
    return build_lut([shared_data / "regions/lung_ontology.owl"])


def test_lungmap_covers_the_published_probe_map(lungmap, shared_data):
    only_by_inheritance = {"respiratory bronchiole", "terminal bronchiole", "lymphatic tree"}
    for probe, published in json.loads((shared_data / "regions/probe_structure_map.json").read_bytes()).items():
        protein = lungmap.protein(probe)
        for ours, theirs in (
            (protein.interior_of, published["has_part"]),
            (protein.surrounds, published["surrounded_by"]),
        ):
            assert set(ours) - only_by_inheritance == labels(map(lungmap.structure, theirs)), probe


def test_lungmap_resolves_every_probe_whose_protein_it_has(lungmap, shared_data):
    for panel in json.loads((shared_data / "regions/panels.json").read_bytes()):
        for probe in panel["probes"]:
            assert lungmap.protein(probe) == lungmap.proteins.get(read_lut(None).protein(probe).label), probe
    assert lungmap.protein("actin") is None
    assert [lungmap.compartment(probe) for probe in ("Vimentin", "Hopx", "CD34")] == [
        "cytoplasm",
        "nucleus",
        "membrane",
    ]


def test_lungmap_ages_and_negations(lungmap):
    def allowed(age):
        return labels(lungmap.allowed_structures(["SOX9", "SFTPC", "ACTA2"], age))

    assert allowed("E16.5") - allowed("E18.5") == {"distal acinar tubule bud", "proximal acinar tubule"}
    assert allowed("E17") == allowed("E16.5")
    assert allowed("P16") == allowed("P0") == allowed("four years old") == allowed("E18.5")
    assert allowed("E12.5") == {"blood vessel"}
    assert lungmap.structure("proximal acinar tubule").negated == ("SOX9",)
    assert lungmap.structure("distal acinar tubule bud").negated == ()
