"""Marker calls, cell types and named anatomy from multiplexed tissue images."""

import os
from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from stainwise.api import (
        assign_types,
        call_markers,
        join_regions,
        read_corrections,
        read_results,
        write_outlines,
        write_report,
        write_results,
    )

# Unless this is set before it is imported, ONNX Runtime stores a device id and reports to its maker.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

__version__ = "0.1.0"
__all__ = [
    "assign_types",
    "call_markers",
    "join_regions",
    "read_corrections",
    "read_results",
    "write_outlines",
    "write_report",
    "write_results",
]


def __getattr__(name: str) -> object:
    """The API is imported when it is first used, so that each command loads only what it needs."""
    if name not in __all__:
        raise AttributeError(f"module 'stainwise' has no attribute {name!r}")
    return getattr(import_module("stainwise.api"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
