"""Reading bytes at any place in a file, from any thread."""

import os
import weakref
from pathlib import Path

import numpy as np

from stainwise.errors import InputError


class TruncatedFileError(InputError):
    """A file that ends too soon. It may still be arriving, so the pipeline retries this exit code."""

    exit_code = 75


class BinaryFile:
    """An open file, closed when the last reference to it goes."""

    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            self._descriptor = os.open(path, os.O_RDONLY)
        except OSError as error:
            raise InputError(f"{path} cannot be read: {error.strerror}") from error
        weakref.finalize(self, os.close, self._descriptor)
        self.size = os.fstat(self._descriptor).st_size

    def read(self, offset: int, count: int) -> np.ndarray:
        self.require(offset + count)
        data = np.empty(count, np.uint8)
        self.read_into(data, offset)
        return data

    def read_into(self, data: np.ndarray, offset: int) -> None:
        """Fill `data`, a row of bytes."""
        done = 0
        while done < len(data):  # one call gives at most 2 GB
            count = os.preadv(self._descriptor, [data[done:].data], offset + done)
            if not count:
                raise self.truncated("it shrank while being read")
            done += count

    def require(self, end: int) -> None:
        if end > self.size:
            raise self.truncated(f"it has {self.size:,} bytes but needs at least {end:,}")

    def truncated(self, evidence: str) -> TruncatedFileError:
        return TruncatedFileError(f"{self.path} is truncated: {evidence}; copy or export it again")
