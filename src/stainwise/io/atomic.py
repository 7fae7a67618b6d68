"""Outputs that appear whole or not at all."""

import os
import secrets
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from stainwise.errors import InputError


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


def refuse_overwriting(inputs: Iterable[Path | None], outputs: Iterable[Path]) -> None:
    """Stops a run whose results would replace one of its own inputs."""
    sources = {path.resolve(): path for path in inputs if path is not None}
    for output in outputs:
        if (source := sources.get(output.parent.resolve() / output.name)) is not None:
            raise InputError(f"{source} is an input, and a result would replace it; choose another --out or --sample")
