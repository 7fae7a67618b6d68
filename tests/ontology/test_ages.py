import pytest

from stainwise.ontology.ages import parse_age


@pytest.mark.parametrize(
    ("text", "age"),
    [
        ("E16.5", "E16.5"),
        ("e 16,5", "E16.5"),
        ("Embryonic_day_18", "E18"),
        ("P07", "P7"),
        ("PO", "P0"),
        ("nine months old", "P270"),
        ("8-week-old", "P56"),
        ("18 weeks", "None"),
        ("16.5", "None"),
    ],
)
def test_ages_are_read_unless_ambiguous(text, age):
    assert str(parse_age(text)) == age


def test_ages_sort_in_the_order_of_life():
    assert sorted(["P10", "E18.5", "P2", "E9"], key=parse_age) == ["E9", "E18.5", "P2", "P10"]
