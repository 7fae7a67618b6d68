import pytest

from stainwise.errors import InputError
from stainwise.mcmicro.project import Project

SLIDE = "registration/s-1.v2.ome.tif"
LAYOUTS = {
    "whole slide": (
        ["segmentation/unmicst-s-1.v2/nuclei.ome.tif", "quantification/s-1.v2--unmicst_nuclei.csv"],
        [
            "s-1.v2",
            SLIDE,
            "markers.csv",
            "segmentation/unmicst-s-1.v2/cell.ome.tif",
            "quantification/s-1.v2--unmicst_cell.csv",
        ],
    ),
    "old names": (
        [],
        [
            "s",
            "registration/s.ome.tif",
            "markers.csv",
            "segmentation/unmicst-s/cellMask.tif",
            "quantification/unmicst-s_cellMask.csv",
        ],
    ),
    "subtracted": (
        ["registration/s.ome.tif", "markers.csv"],
        [
            "s_backsub",
            "background/s_backsub.ome.tif",
            "background/markers_bs.csv",
            "segmentation/mesmer-s_backsub/cell.tif",
            "quantification/s_backsub--mesmer_cell.csv",
        ],
    ),
    "subtracted TMA": (
        [SLIDE, "background/s_backsub.ome.tif", "dearray/masks/12_mask.tif", "markers.csv"],
        [
            "study_12",
            "dearray/12.ome.tif",
            "background/markers_bs.csv",
            "segmentation/cellpose-12/12.ome_cp_masks.tif",
            "quantification/12--cellpose_12.csv",
        ],
    ),
    "nf-core": (
        [],
        [
            "s",
            "registration/ashlar/s.ome.tif",
            "markers.csv",
            "segmentation/deepcell_mesmer/mask_s.tif",
            "quantification/mcquant/mesmer/s.csv",
        ],
    ),
    "nf-core, subtracted": (
        ["registration/ashlar/s.ome.tif"],
        [
            "s_backsub",
            "backsub/s_backsub.ome.tif",
            "backsub/s_backsub.csv",
            "segmentation/mccellpose/s_mask.ome.tif",
            "quantification/mcquant/mccellpose/s.csv",
        ],
    ),
    "nf-core TMA": (
        ["registration/ashlar/s.ome.tif", "tma_dearray/TMA_MAP.tif", "tma_dearray/masks/3_mask.tif"],
        [
            "s_3",
            "tma_dearray/3.tif",
            "markers.csv",
            "segmentation/cellpose/s_3_cp_masks.tif",
            "quantification/mcquant/cellpose/s_3.csv",
        ],
    ),
}
TWO = [
    "dearray/1.ome.tif",
    "dearray/2.ome.tif",
    "segmentation/mesmer-1/cell.tif",
    "segmentation/unmicst-1/cell.ome.tif",
]


@pytest.mark.parametrize(("others", "row"), LAYOUTS.values(), ids=LAYOUTS)
def test_each_layout_is_paired(others, row):
    project = Project("/data/study", [*others, *row[1:]])
    assert project.samples() == [dict(zip(("sample", "image", "markers", "mask", "table"), row, strict=True))]
    assert str(project.behind(row[-1].rpartition("/")[2]).mask) == row[3]


def test_each_segmenter_gives_a_sample_and_a_core_with_no_mask_is_not_dropped():
    rows = Project("tma", TWO).samples()
    assert [(row["sample"], "mask" in row) for row in rows] == [
        ("tma_1--mesmer", True),
        ("tma_1--unmicst", True),
        ("tma_2", False),
    ]
    assert Project("tma", TWO).samples("unmicst")[0] == {"sample": "tma_1", "image": TWO[0], "mask": TWO[3]}


def test_what_cannot_be_paired_is_refused(tmp_path):
    with pytest.raises(InputError, match="choose one of mesmer, unmicst"):
        Project("tma", TWO).samples("ilastik")
    with pytest.raises(InputError, match=r"no masks that a table named 2--mesmer_cell\.csv"):
        Project("tma", TWO).behind("2--mesmer_cell.csv")
    with pytest.raises(InputError, match="no image under registration"):
        Project.read(tmp_path)
