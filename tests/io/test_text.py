import pandas as pd
import pytest

from stainwise.errors import InputError
from stainwise.io.numbers import parse_integers, parse_number, parse_numbers
from stainwise.io.text import read_json, read_rows, read_sheet


@pytest.mark.parametrize(
    "content",
    [
        "marker,value\nHLA DR,7\nCD3,8\n",
        "\ufeffmarker;value\r\nHLA DR;7\r\nCD3;8",
        "marker\tvalue\rHLA DR\t7\rCD3\t8\r",
        "sep=|\nmarker|value\nHLA DR|7\nCD3|8\n",
        '"marker", "value"\n"HLA DR", "7"\n"CD3", "8"\n',
        "MARKER ,Val_ue,\n\n HLA\xa0DR ,7,\n  \n,,\nCD3,8,\n,,\n",
        "Gates, as of May\nMarkers\n\nmarker;value\nHLA DR;7\nCD3;8\n",
        "value,Markers\n7,HLA DR\n8,CD3\n",
        "marker,value\nHLA DR,7\nmarker,value\nCD3,8\n",
        "```csv\nmarker,value\nHLA DR,7\nCD3,8\n```\n",
    ],
)
def test_a_sheet_reads_the_same_however_it_was_saved(text_file, content):
    sheet = read_sheet(text_file(content), required=["marker", "value"], aliases={"markers": "marker"})
    assert sheet.to_dict("list") == {"marker": ["HLA DR", "CD3"], "value": ["7", "8"]}


def test_rows_keep_their_line_numbers_and_empty_leading_cells(text_file):
    path = text_file(';;CD3;\n\nall;"T\ncells";7,5;\nall;B;1,5;\n')
    assert read_rows(path) == [(1, ["", "", "CD3"]), (3, ["all", "T\ncells", "7,5"]), (5, ["all", "B", "1,5"])]


def test_a_title_that_looks_like_the_header_is_passed_over(text_file):
    sheet = read_sheet(text_file("Markers\nmarker\nCD3\n"), required=["marker"], aliases={"markers": "marker"})
    assert sheet["marker"].to_dict() == {3: "CD3"}


def test_an_alias_yields_to_the_real_column_and_short_rows_are_padded(text_file):
    sheet = read_sheet(text_file("name,marker,Note\nx,CD3\n"), required=["marker"], aliases={"name": "marker"})
    assert sheet.loc[2].to_dict() == {"name": "x", "marker": "CD3", "Note": ""}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        ("marker,gate\nCD3,7\n", "no column value; line 1 holds 'marker', 'gate'"),
        ("marker,value\nCD3,7,8\n", "line 2 has more cells"),
        ("marker,value,Value\n", "two columns named value"),
        ('marker;value\nCD3;"7\nCD4;8\n', "line 2 has an unclosed"),
        ('marker,value\n"CD3,7\n"CD4",8\n', "line 2 has an unclosed"),
        ("marker,value\n".encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_faulty_sheet_is_refused_with_its_cause(text_file, content, cause):
    with pytest.raises(InputError, match=f"sheet.csv.*{cause}"):
        read_sheet(text_file(content), required=["marker", "value"])


def test_a_missing_or_huge_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"gone\.csv cannot be read"):
        read_rows(tmp_path / "gone.csv")
    with (tmp_path / "huge.csv").open("wb") as huge:
        huge.truncate(2 << 30)
    with pytest.raises(InputError, match="limit"):
        read_rows(tmp_path / "huge.csv")


def test_json(text_file):
    assert read_json(text_file('\ufeff{"a": [1]}')) == {"a": [1]}
    with pytest.raises(InputError, match="line 2, column 1"):
        read_json(text_file('{"a":\n}'))
    with pytest.raises(InputError, match="'a' appears twice"):
        read_json(text_file('{"a": [1], "a": [2]}'))
    with pytest.raises(InputError, match="not usable JSON"):
        read_json(text_file("[" * 100_000))


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("7,8", 7.8),
        ("0,125", 0.125),
        ("1.234", 1.234),
        ("1.234,5", 1234.5),
        ("1,234.5", 1234.5),
        ("1\u202f234,5", 1234.5),
        ("\u22121E-2", -0.01),
    ],
)
def test_numbers_in_any_locale(tmp_path, text, value):
    assert parse_number(text, tmp_path, 1) == value


@pytest.mark.parametrize("text", ["1,234", "", "nan", "inf", "1_0", "7 8", "#DIV/0!", "1e999"])
def test_doubtful_numbers_are_refused_with_line_and_value(tmp_path, text):
    with pytest.raises(InputError, match=f"line 4: '{text}'"):
        parse_number(text, tmp_path, 4)


def test_a_column_settles_what_a_comma_means(tmp_path):
    assert parse_numbers(pd.Series(["1,234", "7,5"]), tmp_path).tolist() == [1.234, 7.5]
    assert parse_numbers(pd.Series(["1,234", "7.5"]), tmp_path).tolist() == [1234, 7.5]
    with pytest.raises(InputError, match="line 1"):
        parse_numbers(pd.Series(["7,5", "7.5"]), tmp_path)


def test_whole_numbers_are_exact(tmp_path):
    assert parse_integers(pd.Series(["12.0", "1E+03", "9007199254740993"]), tmp_path).tolist() == [12, 1000, 2**53 + 1]
    assert parse_integers(pd.Series(["7", "1.000", "1.234"]), tmp_path).tolist() == [7, 1000, 1234]
    assert parse_integers(pd.Series(["1.000", "2.000"]), tmp_path).tolist() == [1, 2]
    for text in ("1.5", str(2**63)):
        with pytest.raises(InputError, match="not a whole number"):
            parse_integers(pd.Series([text]), tmp_path)
