"""Marker calls, cell types and named anatomy from multiplexed tissue images."""

__version__ = "0.1.0"
