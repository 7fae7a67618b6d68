"""Keeping a whole slide's run within a few gigabytes."""

import pyarrow


def give_back_memory() -> None:
    """Returns freed memory to the system. What one step's threads freed is otherwise of no use to the next step."""
    pyarrow.system_memory_pool().release_unused()
