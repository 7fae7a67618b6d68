import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stainwise.io.lut import read_lut
from stainwise.io.workflow import read_workflow, write_workflow
from stainwise.phenotype.assign import assign_phenotypes
from stainwise.phenotype.derive import default_workflow

LUT = read_lut(None)
LINEAGE = sorted({protein for cell in LUT.cell_types.values() for protein in cell.proteins})
PANEL = "DAPI CD45 CD3e CD4 CD8a FoxP3 CD20 CD68 CD11c CD56 CD138 PanCK CD31 aSMA Vimentin Ki67"


@pytest.mark.parametrize(
    ("panel", "positive", "name"),
    [
        (PANEL, "CD45 CD3e CD8a Ki67", "CD8 T cell"),
        (PANEL, "CD3e CD4", "CD4 T cell"),
        (PANEL, "CD45 CD3e CD4 FoxP3", "regulatory T cell"),
        (PANEL, "CD45 CD68 CD4 CD11c Vimentin", "macrophage"),
        (PANEL, "CD45 CD11c CD4", "dendritic cell"),
        (PANEL, "CD45 CD56", "NK cell"),
        (PANEL, "CD45 CD56 CD3e", "T cell"),
        (PANEL, "PanCK CD138 CD56 Vimentin", "epithelial cell"),
        (PANEL, "CD31 Vimentin", "endothelial cell"),
        (PANEL, "Vimentin", "fibroblast"),
        (PANEL, "CD45 Vimentin", "immune cell"),
        (PANEL, "DAPI Ki67", "Unknown"),
        ("CD4 CD8 FOXP3 BCL6", "CD8", "CD8 T cell"),
        ("CD4 CD8 FOXP3 BCL6", "BCL6", "Unknown"),
        ("CD45 CD4 CD68", "CD45 CD4 CD68", "macrophage"),
        ("CD45RO CD4", "CD4", "CD4 T cell"),
        ("CD45 CD14 CD15", "CD45 CD15", "granulocyte"),
        ("CD3 CD4_Cy7 CD4", "CD3 CD4_Cy7", "CD4 T cell"),
        ("CK19 SOX2 SOX9", "CK19 SOX9", "epithelial cell"),
    ],
)
def test_textbook_cells_get_their_type(panel, positive, name):
    markers = panel.split()
    cell = np.where(np.isin(markers, positive.split()), 0.9, 0.1)
    assert assign_phenotypes(cell[None], markers, default_workflow(LUT, markers)).phenotype[0] == name


def test_a_panel_with_no_lineage_marker_has_no_workflow():
    assert default_workflow(LUT, ["DAPI", "Ki67", "PD-1", "BCL6", "mystery"]) is None


@given(st.lists(st.sampled_from(LINEAGE), unique=True, max_size=40))
def test_any_derived_workflow_passes_the_checks_and_survives_its_file(tmp_path_factory, others):
    markers = [*others, "CD20_2"]
    workflow, path = default_workflow(LUT, markers), tmp_path_factory.getbasetemp() / "derived.csv"
    write_workflow(workflow, path, markers)
    assert [rule.conditions for rule in read_workflow(path).rules] == [rule.conditions for rule in workflow.rules]
    assert "B cell" in [rule.name for rule in workflow.rules]
