from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from stainwise.errors import InputError
from stainwise.io.table import CellTable, read_table, write_table


@pytest.mark.parametrize(
    "content",
    [
        "CellID,CD3,CD8,X_centroid\n7,1234.5,2,10.5\n1205,0.25,,3\n",
        "\ufeffTitle\n\ncell id;CD3;CD8;x centroid\r\n7;1234,5;2;10,5\r\n1205;0,25;NaN;3\r\n",
        "CellID;CD3;CD8;X_centroid\n7;1.234,5;2;10,5\n1.205;0,25;n/a;3\n;;;\n",
        'CellID,CD3,CD8,X_centroid,\n7.0,"1,234.5",2,10.5,\n  \n1205.0, 0.25,inf,3,\n',
        ",CellID,CD3_cellMask,CD8_cellMask,X_position\n0,7,1234.5,2,10.5\n1,1205,0.25,-inf,3\n",
        "CellID,CD3_nucleiMask,CD3_cellMask,CD8_cellMask,X_centroid\n7,1,1234.5,2,10.5\n1205,1,0.25,NA,3\n",
        "X_centroid\tlabel\tCD3\tCD8\n10.5\t7\t1234.5\t2\n3\t1205\t0.25\t\n",
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(text_file, content):
    table = read_table(text_file(content))
    assert (table.ids.tolist(), table.markers, table.scores) == ([7, 1205], ["CD3", "CD8"], None)
    np.testing.assert_array_equal(table.means, np.float32([[1234.5, 2], [0.25, np.nan]]), strict=True)
    assert table.means.flags.f_contiguous
    assert table.obs.to_dict("list") == {"X_centroid": [10.5, 3]}


def test_extras_are_not_markers(text_file, caplog):
    table = read_table(
        text_file(
            "CellID,DAPI,DAPI,CD3,CD3_intensity_median,perimeter,note,Area,X_centroid,Y_centroid,imageid,depth\n"
            "1,1,2,3,4,5,'=x,6,7,8,007,9\n"
        )
    )
    assert table.markers == ["DAPI_1", "DAPI_2", "CD3"]
    assert list(table.obs)[:3] == ["X_centroid", "Y_centroid", "Area"]
    assert table.obs.iloc[0].tolist() == [7, 8, 6, 4, 5, "=x", "007", 9]
    assert "depth" in caplog.text


def test_wanted_markers_come_in_their_order_and_spelling(text_file):
    path = text_file("CellID,CD8A,Ki-67,CD3,X_centroid,late\n1,1,2,3,4,5\n")
    table = read_table(path, ["late", "CD3", "KI67"])
    assert (table.markers, table.means.tolist(), list(table.obs)) == (
        ["late", "CD3", "KI67"],
        [[5, 3, 2]],
        ["X_centroid"],
    )
    with pytest.raises(InputError, match=r"no column for CD8 \(did you mean CD8A"):
        read_table(path, ["CD8"])


@pytest.mark.parametrize("ending", ["", "\n"])
def test_a_header_alone_is_no_cells(text_file, ending):
    table = read_table(text_file("CellID,CD3,X_centroid,imageid" + ending))
    assert (table.ids.shape, table.means.shape, table.obs.shape) == ((0,), (0, 1), (0, 2))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("CellID,CD3\n4,1\n4,2\n", "CellID 4 more than once"),
        ("CellID,CD3\n1,1\n,2\n", "line 3: '' in column CellID"),
        ("CellID,CD3\n1,low\n2,2\n3,3\n", "line 2: 'low' in column CD3"),
        ('CellID,CD3\n1,"1,234"\n', "line 2: '1,234' in column CD3 is ambiguous"),
        ("CellID,CD3,Area\n1,2,3\n2,5", "line 3 has 2 cells.*truncated"),
        ("CellID,CD3\n1,2,5\n", "line 2 has more cells"),
        ("CellID,X_centroid,Area\n1,2,3\n", "no marker columns"),
        ("CD3,CD8\n1,2\n", "no column CellID"),
        ("Image\tObject ID\tCentroid X \u00b5m\tCell: CD3 mean\na\tb-1\t1\t2\n", "QuPath export.*--mask"),
    ],
)
def test_faulty_tables(text_file, content, cause):
    with pytest.raises(InputError, match=f"sheet.csv.*{cause}"):
        read_table(text_file(content))


def test_a_fault_far_down_is_found_by_line(text_file):
    rows = "".join(f"{cell},1.5\n" for cell in range(20_000))
    with pytest.raises(InputError, match="line 20002: '#REF!'"):
        read_table(text_file(f"CellID,CD3\n{rows}20000,#REF!\n"))


@given(arrays(np.float32, (2, 6, 4), elements=st.floats(width=32, allow_infinity=False)))
def test_our_table_comes_back_bit_for_bit(tmp_path_factory, values):
    obs = pd.DataFrame({"X_centroid": np.arange(6) / 7, "depth": np.arange(6), "note": list("ab,d=f")})
    table = CellTable(np.arange(6) * 2**40, ["-CD3", "a;b, c", "Solidity", "X"], *map(np.asfortranarray, values), obs)
    path = tmp_path_factory.getbasetemp() / "scores.csv"
    write_table(path, table)
    back = read_table(path)
    assert (back.ids.tolist(), back.markers) == (table.ids.tolist(), table.markers)
    np.testing.assert_array_equal([back.means, back.scores], values, strict=True)
    pd.testing.assert_frame_equal(back.obs, obs)


def test_a_stored_score_table_opens_whole_and_is_written_the_same(tmp_path):
    fixture = Path(__file__).parents[1] / "fixtures" / "sample_scores.csv"
    table = read_table(fixture)
    np.testing.assert_array_equal(table.scores, [[np.nan, 0.03125], [np.nan, 0.96875]])
    write_table(tmp_path / "again.csv", table)
    assert (tmp_path / "again.csv").read_text() == fixture.read_text()


@pytest.mark.parametrize(
    ("name", "markers"),
    [("cycif-exemplar001/exemplar-001--unmicst_cell.csv", 12), ("cycif-30plex/example_data.csv", 48)],
)
def test_real_tables(shared_data, name, markers):
    table, plain = read_table(shared_data / "tables" / name), pd.read_csv(shared_data / "tables" / name)
    assert table.markers == list(plain.columns[1 : markers + 1])
    np.testing.assert_allclose(table.means, plain[table.markers], rtol=1e-7)
    np.testing.assert_allclose(table.obs, plain.iloc[:, markers + 1 :])
