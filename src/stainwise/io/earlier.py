"""Files that an earlier run left, which would pass for current ones."""

from collections.abc import Iterable
from itertools import count
from pathlib import Path

from stainwise.progress import log

FOLDER = "earlier"


def is_among(path: Path, inputs: Iterable[Path | None]) -> bool:
    return path.exists() and any(given and given.exists() and path.samefile(given) for given in inputs)


def set_aside(paths: Iterable[Path], inputs: Iterable[Path | None]) -> None:
    """Move those that exist into a folder beside them. They are not deleted: the user may have worked on them."""
    inputs = list(inputs)
    for path in paths:
        if not path.is_file() or is_among(path, inputs):
            continue
        folders = (path.parent / FOLDER / str(number) for number in count(1))
        folder = next(folder for folder in folders if not (folder / path.name).exists())
        folder.mkdir(parents=True, exist_ok=True)
        path.rename(folder / path.name)
        log.warning("%s is not from these results, and is moved to %s", path.name, folder)


def set_aside_summaries(out: Path, sample: str) -> None:
    """After new calls or cell types, the files that summed up the old ones."""
    set_aside([out / f"{sample}{ending}" for ending in ("_report.html", "_structures.csv")], [])
