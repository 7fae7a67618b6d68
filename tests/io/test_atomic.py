import subprocess
import sys

import pytest

from stainwise.io.atomic import atomic_path, atomic_paths


def test_a_failure_leaves_every_earlier_result(tmp_path):
    targets = [tmp_path / "a", tmp_path / "b"]
    for target in targets:
        target.write_text("old")
    with pytest.raises(ZeroDivisionError), atomic_paths(*targets) as (first, second):
        first.write_text("new")
        second.write_text(str(1 / 0))
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"a": "old", "b": "old"}


def test_a_kill_leaves_nothing_that_looks_complete(tmp_path):
    script = (
        "import os, pathlib; from stainwise.io.atomic import atomic_path\n"
        "with atomic_path(pathlib.Path('s_cells.csv')) as partial: partial.write_text('x'); os.kill(os.getpid(), 9)"
    )
    assert subprocess.run([sys.executable, "-c", script], cwd=tmp_path).returncode == -9
    assert [path.suffix for path in tmp_path.iterdir()] == [".partial"]


def test_a_link_is_replaced_and_not_written_through(tmp_path):
    (tmp_path / "input").write_text("input")
    (tmp_path / "staged").symlink_to(tmp_path / "input")
    with atomic_path(tmp_path / "staged") as partial:
        partial.write_text("result")
    assert [(tmp_path / name).read_text() for name in ("input", "staged")] == ["input", "result"]
