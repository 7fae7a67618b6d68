"""OWL ontologies as RDF/XML or Turtle. Nothing that a file refers to is fetched."""

import re
from pathlib import Path
from xml.parsers import expat
from xml.sax import SAXException

from rdflib import OWL, Graph
from rdflib.exceptions import Error as RdfError
from rdflib.plugins.parsers.notation3 import BadSyntax

from stainwise.errors import InputError
from stainwise.progress import log

MAX_OWL_BYTES = 32 << 20
_MAX_ENTITY_GROWTH = 10
_XML_START = re.compile(rb"(\xef\xbb\xbf)?\s*<(\?xml|!|[\w:]+\s)")
_WAY_OUT = "save it as RDF/XML or Turtle, in UTF-8"
# rdflib's Turtle parser meets a cut-off file or a stray character with one of Python's own errors.
_PARSER_FAULTS = (
    expat.ExpatError,
    SAXException,
    RdfError,
    ValueError,
    LookupError,
    AssertionError,
    AttributeError,
    RecursionError,
)


def read_owl(path: Path) -> Graph:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_OWL_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}") from error
    if len(content) > MAX_OWL_BYTES:
        raise InputError(f"{path} is over the limit of {MAX_OWL_BYTES >> 20} MB; extract the terms that you need")
    # Editors save both syntaxes as .owl, so the name says nothing.
    syntax = "xml" if _XML_START.match(content) else "turtle"
    try:
        if syntax == "xml":
            _check_xml(path, content)
        # A fixed base keeps the file's folder out of the ids of relative terms.
        graph = Graph().parse(data=content.removeprefix(b"\xef\xbb\xbf"), format=syntax, publicID="file:///ontology")
    except InputError:
        raise
    except BadSyntax as error:
        raise InputError(f"{path} is not valid Turtle near line {error.lines + 1}; {_WAY_OUT}") from error
    except _PARSER_FAULTS as error:
        raise InputError(f"{path} is not a readable ontology ({str(error)[:120]}); {_WAY_OUT}") from error
    for imported in graph.objects(predicate=OWL.imports):
        if not str(imported).startswith("urn:stainwise:"):
            log.warning("%s imports %s, which is not fetched; give a copy of it as another --owl", path, imported)
    return graph


def _check_xml(path: Path, content: bytes) -> None:
    """Allow entities as Protégé uses them, to shorten namespaces, and refuse those that fetch or multiply."""
    growth = 0

    def entity(name: str, parameter: bool, value: str | None, *_: object) -> None:
        nonlocal growth
        plain = value is not None and not parameter and "&" not in value and name.isascii()
        growth += content.count(f"&{name};".encode()) * len(value or "")
        if not plain or growth > _MAX_ENTITY_GROWTH * len(content):
            raise InputError(f"{path} has an XML entity, {name}, that is external, nested or huge; save it as Turtle")

    def root(name: str, _: object) -> None:
        if name.endswith("owl# Ontology"):
            raise InputError(f"{path} is OWL/XML; {_WAY_OUT}")
        parser.StartElementHandler = None

    parser = expat.ParserCreate(namespace_separator=" ")
    parser.EntityDeclHandler = entity
    parser.StartElementHandler = root
    parser.Parse(content, True)
