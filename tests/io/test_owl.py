import socket

import pytest

from stainwise.errors import InputError
from stainwise.io.owl import MAX_OWL_BYTES, read_owl


def xml(entities="", body=""):
    return (
        f'<?xml version="1.0"?><!DOCTYPE rdf:RDF [{entities}]>'
        '<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xmlns:owl="http://www.w3.org/2002/07/owl#">'
        f"{body}</rdf:RDF>"
    )


def read(tmp_path, text):
    (tmp_path / "own.owl").write_text(text, encoding="utf-8")
    return read_owl(tmp_path / "own.owl")


def test_entities_that_shorten_namespaces_are_read(tmp_path):
    graph = read(tmp_path, "\ufeff" + xml('<!ENTITY x "urn:x:">', '<owl:Class rdf:about="&x;cell"/>'))
    assert [str(term) for term in graph.subjects()] == ["urn:x:cell"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (xml('<!ENTITY a "aa"><!ENTITY b "&a;&a;">', "&b;"), "entity, b,"),
        (xml('<!ENTITY a "aa"><!ENTITY b "&#38;a;&#38;a;">', "&b;"), "entity, b,"),
        (xml(f'<!ENTITY a "{"a" * 5000}">', "&a;" * 5000), "entity, a,"),
        (xml('<!ENTITY a SYSTEM "other.txt">', "&a;"), "entity, a,"),
        (xml()[:-4], "not a readable ontology"),
        ('<Ontology xmlns="http://www.w3.org/2002/07/owl#"/>', "is OWL/XML"),
        ("<urn:a> <urn:b> <urn:c> .\nmarker,compartment\n", "not valid Turtle near line 2"),
        ('<urn:a> <urn:b> "cut', "Turtle"),
        ("<urn:a> <urn:b> [", "Turtle"),
    ],
    ids=range(9),
)
def test_bad_files_are_refused(tmp_path, text, message):
    with pytest.raises(InputError, match=f"own.owl .*{message}"):
        read(tmp_path, text)


def test_a_huge_file_is_refused(tmp_path):
    with pytest.raises(InputError, match="over the limit"):
        read(tmp_path, " " * (MAX_OWL_BYTES + 1))


def test_imports_are_named_and_not_fetched(tmp_path, caplog):
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        url = f"http://127.0.0.1:{server.getsockname()[1]}/other.owl"
        text = xml(body=f'<owl:Ontology rdf:about="urn:x"><owl:imports rdf:resource="{url}"/></owl:Ontology>')
        read(tmp_path, text.replace("[]", f'SYSTEM "{url}"'))
        with pytest.raises(BlockingIOError):
            server.accept()
    assert f"imports {url}, which is not fetched" in caplog.text
