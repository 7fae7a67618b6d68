"""Outputs that appear whole or not at all."""

import os
import secrets
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path


@contextmanager
def atomic_path(target: Path) -> Iterator[Path]:
    """A hidden path beside `target`, renamed over it when the block ends well and removed otherwise.

    Renaming replaces a symbolic link rather than writing through it, so a staged input is never harmed.
    """
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_name(f".stainwise-{secrets.token_hex(6)}.partial")
    try:
        yield partial
        with partial.open("rb+") as written:
            os.fsync(written.fileno())
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def atomic_paths(*targets: Path) -> Iterator[list[Path]]:
    """`atomic_path` for files that belong together: none is replaced until all are written."""
    with ExitStack() as stack:
        yield [stack.enter_context(atomic_path(target)) for target in targets]
