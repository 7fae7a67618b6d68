"""Filling a template. Everything a template is given is escaped as text."""

from functools import cache
from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from stainwise import __version__, palette
from stainwise.io.atomic import atomic_path


def percent(share: float) -> str:
    """A few cells never read as none, nor nearly all as all."""
    if np.isnan(share):
        return ""
    if 0 < share < 0.001:
        return "<0.1%"
    return f"{min(share, 0.999):.1%}" if 0 < share < 0.095 or 0.99 < share < 1 else f"{share:.0%}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _shade(share: float) -> str:
    """The style of a heat-map cell: one hue, light to dark."""
    red, green, blue = np.rint(255 + (np.array([8, 69, 148]) - 255) * np.nan_to_num(share)).astype(int)
    return f"background:#{red:02x}{green:02x}{blue:02x}" + (";color:#fff" if share > 0.6 else "")


@cache
def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("stainwise.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        lstrip_blocks=True,
    )
    templates.filters |= {
        "percent": percent,
        "counted": counted,
        "shade": _shade,
        "whole": "{:,.0f}".format,
        "css": lambda color: "#{:02x}{:02x}{:02x}".format(*color),
    }
    templates.globals |= {"version": __version__, "palette": palette}
    return templates


def write_page(path: Path, template: str, **content: Any) -> None:
    with atomic_path(path) as partial:
        partial.write_text(_templates().get_template(template).render(content), encoding="utf-8")
