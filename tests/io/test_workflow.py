import pytest

from stainwise.errors import InputError
from stainwise.io.workflow import MAX_RULES, read_workflow, write_workflow
from stainwise.phenotype.checks import unreachable
from stainwise.phenotype.rules import format_tree

HEADER = ",,CD45,CD3,CD4\n"
CLEAN = HEADER + "all,Immune,pos,,\nImmune,T cell,,pos,\nImmune-rest,Monocyte,,allneg,high\n"


def read(tmp_path, text):
    (tmp_path / "rules.csv").write_text(text, encoding="utf-8", newline="")
    return read_workflow(tmp_path / "rules.csv")


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        "\ufeff" + CLEAN.replace("\n", ",\r\n,,,,\r\n"),
        CLEAN.replace("pos", " POS ").replace("allneg", "All neg").replace("all,", "All,").replace("\nImm", "\nimm"),
        "Tonsil panel,,v2,,\n\nparent,name" + CLEAN[1:],
        "".join(f",{line}\n" for line in CLEAN.splitlines()),
        CLEAN.replace("pos,,\n", "pos,NA,NA\n").replace("pos,\n", "pos\n") + HEADER,
        CLEAN.replace("all,", "cells,"),
        CLEAN.replace("CD4\n", "CD4,Notes\n").replace("high", "high,check this"),
    ],
)
def test_files_as_people_save_them_give_one_tree(tmp_path, text):
    assert format_tree(read(tmp_path, text)).splitlines() == [
        "  Immune (CD45 pos)",
        "    T cell (CD3 pos)",
        "    otherwise Monocyte (CD4 high, CD3 neg)",
    ]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("all,A,poss,,\nall,B,pos,,", r"row 2 \(A\) has the unknown keyword 'poss' under CD45"),
        ("all,A,pos,,\nall,B,,,", r"row 3 \(B\) has no keyword"),
        ("all,A,pos,,,neg", r"row 2 \(A\) has 'neg' in a column with no marker"),
        ("all,A,pos,,\n,B,,pos,", "row 3 lacks its parent"),
        ("all,Immune,pos,,\nImune,B,,pos,", r"row 3 \(B\) has the parent Imune \(did you mean Immune"),
        ("all,CD4+ T,,,pos\nCD4- T,B,,pos,", r"row 3 \(B\) has the parent CD4- T"),
        ("all,A,pos,,\nB-rest,C,,pos,", r"row 3 \(C\) has the parent B"),
        ("all,A,pos,,\nB,C,,pos,\nC,B,,,pos", r"row 4 \(B\) closes a loop"),
        ("all,A,pos,,\nA-rest,A,,pos,", r"row 3 \(A\) closes a loop"),
        ("all,A,pos,,\nA,B,,pos,\nB,C,neg,,", r"row 4 \(C\) can never be reached"),
        ("all,A,low,,\nA-rest,B,high,,", r"row 3 \(B\) can never be reached"),
        ("all,A,anypos,anypos,\nA,B,neg,neg,", r"row 3 \(B\) can never be reached"),
        ("", "has no rules"),
        ("all,A,pos,,\n" * (MAX_RULES + 1), "the limit is"),
    ],
    ids=range(14),
)
def test_faults_are_refused_by_row(tmp_path, rows, message):
    with pytest.raises(InputError, match=f"rules.csv .*{message}"):
        read(tmp_path, HEADER + rows)


def test_a_missing_header_and_a_self_contradiction_are_refused(tmp_path):
    with pytest.raises(InputError, match="no header row"):
        read(tmp_path, "all,A,pos\n")
    with pytest.raises(InputError, match=r"row 2 \(A\) contradicts itself"):
        read(tmp_path, ",,CD3,CD3\nall,A,pos,neg\n")


def test_one_open_path_is_enough(tmp_path):
    assert len(read(tmp_path, HEADER + "all,A,pos,,neg\nall,A,,pos,\nA,B,,,pos\n").rules) == 3


def test_written_names_stay_text_and_come_back(tmp_path):
    workflow = read(tmp_path, ',,@CD3,CD4\nall,"=SUM(1,2)",pos,\n"=SUM(1,2)",-x,,low\n')
    write_workflow(workflow, tmp_path / "again.csv", ["CD8"])
    assert (tmp_path / "again.csv").read_text().splitlines()[:2] == [",,CD8,'@CD3,CD4", 'all,"\'=SUM(1,2)",,pos,']
    assert read_workflow(tmp_path / "again.csv").rules == workflow.rules


def test_real_workflows_load(shared_data):
    small, large = (
        read_workflow(shared_data / "tables" / name / "phenotype_workflow.csv")
        for name in ("cycif-exemplar001", "cycif-30plex")
    )
    assert (len(small.rules), len(large.rules), len(list(large.walk()))) == (7, 32, 32)
    assert [rule.line for rule in unreachable(large, after_siblings=True)] == [23, 25]
