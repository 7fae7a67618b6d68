"""Keeping a whole slide's run within a few gigabytes."""

import ctypes


def give_back_memory() -> None:
    """Returns freed memory to the system. With glibc, what one step's threads freed is of no use to the next step."""
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)
