"""XML metadata inside image files."""

from pathlib import Path
from xml.etree import ElementTree

from stainwise.errors import InputError


def parse_xml(text: str, path: Path) -> ElementTree.Element:
    # No image format needs a document type, and only there can entities be declared that expand hugely.
    if "<!DOCTYPE" in text:
        raise InputError(f"{path} has XML metadata with a DOCTYPE, whose entities are not read; export it again")
    try:
        return ElementTree.fromstring(text)
    except (ElementTree.ParseError, ValueError) as error:
        raise InputError(f"{path} has damaged XML metadata ({error}); export it again") from error
