"""The look-up table: what an ontology says of probes, cell types and structures, as versioned JSON.

Entries refer to each other by label, and every list already includes what is inherited.
"""

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any, Literal, TypeVar, get_args

from stainwise.errors import InputError
from stainwise.io.atomic import atomic_path
from stainwise.names import near_matches
from stainwise.ontology import spelling
from stainwise.ontology.ages import Age, parse_age
from stainwise.progress import log

FORMAT = "stainwise-lut"
VERSION = 1
BUILT_IN = Path(__file__).parents[1] / "ontology" / "built_in" / "lut.json"

Compartment = Literal["nucleus", "cytoplasm", "membrane", "extracellular", "unknown"]
Role = Literal["interior", "surrounding", "negated"]
Labels = tuple[str, ...]


@dataclass(frozen=True)
class Term:
    id: str
    """An outside id such as UBERON:0002186 where the ontology gives one, else a local one."""
    label: str
    aliases: Labels = ()
    parents: Labels = ()
    """Every term that this is a kind of, nearest first."""

    def is_a(self, label: str) -> bool:
        return label == self.label or label in self.parents


@dataclass(frozen=True)
class Protein(Term):
    """What a probe binds. DNA is listed too, so that its stains are known."""

    compartment: Compartment = "unknown"
    cell_types: Labels = ()
    tissues: Labels = ()
    interior_of: Labels = ()
    surrounds: Labels = ()


@dataclass(frozen=True)
class CellType(Term):
    proteins: Labels = ()
    negated: Labels = ()
    identified_by: Labels = ()
    """Any one of these is enough to name the cell. Not inherited."""
    suggested_by: Labels = ()
    """These name the cell when it has no identifying marker of another type. Not inherited."""
    organs: Labels = ()


@dataclass(frozen=True)
class Structure(Term):
    interior: Labels = ()
    surrounding: Labels = ()
    negated: Labels = ()
    """Proteins that it, or one of its cell types, lacks and that none of its parts has."""
    tissues: Labels = ()
    cell_types: Labels = ()
    """The characteristic cell types: its parts."""
    surrounding_cell_types: Labels = ()
    expected_cell_types: Labels = ()
    """Other cell types that are no surprise there."""
    organs: Labels = ()
    ages: Labels = ()
    """The ages at which it can be identified; empty when the ontology lists none."""
    starts: str | None = None
    ends: str | None = None

    @property
    def is_area(self) -> bool:
        """Whether it can be told from its make-up of cell types alone, in any organ."""
        return "tissue area" in self.parents


@dataclass(frozen=True)
class Lut:
    """Proteins, cell types and structures, each by label."""

    proteins: dict[str, Protein]
    cell_types: dict[str, CellType]
    structures: dict[str, Structure]
    ages: Labels = ()
    """Every age that the ontology names."""

    def protein(self, probe: str) -> Protein | None:
        return self.proteins.get(spelling.resolve(probe, self._protein_keys) or "")

    def near(self, probe: str) -> list[str]:
        """Proteins spelt nearly like `probe`, to suggest to the user; never to be used in its place."""
        close = near_matches(spelling.key(probe), self._protein_keys)
        return list(dict.fromkeys(self._protein_keys[known] for known in close))

    def warn_of_unknown(self, probes: Iterable[str]) -> None:
        for probe in probes:
            if self.protein(probe) is None:
                hint = f"; did you mean {' or '.join(near)}?" if (near := self.near(probe)) else ""
                log.warning("The ontology does not know the probe %r%s", probe, hint)

    def compartment(self, probe: str) -> Compartment:
        """Where in a cell the staining is mainly seen."""
        protein = self.protein(probe)
        return protein.compartment if protein else "unknown"

    def cell_type(self, name: str) -> CellType | None:
        """The term for a phenotype's name, which may be plural or start with `likely-`."""
        wanted = spelling.key(name.removeprefix("likely-"))
        singular = wanted.removesuffix("s")
        labels = (self._cell_type_keys.get(known) for known in (wanted, singular, wanted + "cell"))
        return self.cell_types.get(next(filter(None, labels), ""))

    def structure(self, label: str) -> Structure | None:
        """The term with this label, alias or id."""
        return self.structures.get(self._structure_keys.get(spelling.key(label), ""))

    def role(self, structure: Structure, probe: str) -> Role | None:
        """Where `probe` is seen in `structure`, or that it is not."""
        if (protein := self.protein(probe)) is None:
            return None
        if any(map(protein.is_a, structure.negated)):
            return "negated"
        if structure.label in protein.interior_of:
            return "interior"
        return "surrounding" if structure.label in protein.surrounds else None

    def expects(self, structure: Structure, phenotype: str) -> bool | None:
        """Whether cells of this phenotype belong in `structure`; None when the ontology cannot say."""
        cell = self.cell_type(phenotype)
        listed = structure.cell_types + structure.surrounding_cell_types + structure.expected_cell_types
        if cell is None or not listed:
            return None
        # A cell known only as "immune cell" may well be the B cell that a follicle expects.
        return any(cell.is_a(label) or self.cell_types[label].is_a(cell.label) for label in listed)

    def allowed_structures(
        self, probes: Iterable[str], age: str | None = None, species: str | None = None, organ: str | None = None
    ) -> list[Structure]:
        """The structures that exist at this age, in this organ, and that some probe shows.

        What the ontology cannot interpret rules nothing out: an age it cannot read, or a panel with no known protein.
        """
        allowed = list(self.structures.values())
        if known := [probe for probe in probes if (found := self.protein(probe)) and found.label != "DNA"]:
            allowed = [s for s in allowed if any(self.role(s, p) in ("interior", "surrounding") for p in known)]
        if organ:
            words = {spelling.key(word).removesuffix("s") for word in (organ, *organ.split())}
            allowed = [
                s for s in allowed if not s.organs or words & {spelling.key(o).removesuffix("s") for o in s.organs}
            ]
        if not age:
            return allowed
        if (when := parse_age(age)) is None:
            log.warning("The age %r rules out no structure; write it like E16.5, P7 or '4 years old'", age)
            return allowed
        mouse = not species or any(word in species.casefold() for word in ("mouse", "mice", "musculus", "murine"))
        # The ages are a mouse's. In another species, only which side of birth they lie on carries over.
        ages = [when] if mouse else [other for other in self._ages if other.born == when.born] or [when]
        return [s for s in allowed if any(self._exists(s, candidate) for candidate in ages)]

    def _exists(self, structure: Structure, age: Age) -> bool:
        starts, ends = parse_age(structure.starts or ""), parse_age(structure.ends or "")
        if (starts and age < starts) or (ends and age > ends):
            return False
        # An age that the ontology skips counts when the named ages on both sides of it do.
        neighbours = [a for a in self._ages if a <= age][-1:] + [a for a in self._ages if a >= age][:1]
        return not structure.ages or all(str(neighbour) in structure.ages for neighbour in neighbours)

    @cached_property
    def _ages(self) -> list[Age]:
        return sorted(filter(None, map(parse_age, self.ages)))

    @cached_property
    def _protein_keys(self) -> dict[str, str]:
        return spelling.index((term.label, term.aliases) for term in self.proteins.values())

    @cached_property
    def _cell_type_keys(self) -> dict[str, str]:
        return spelling.index((term.label, (term.id, *term.aliases)) for term in self.cell_types.values())

    @cached_property
    def _structure_keys(self) -> dict[str, str]:
        return spelling.index((term.label, (term.id, *term.aliases)) for term in self.structures.values())


T = TypeVar("T", bound=Term)


def read_lut(path: Path | None = None) -> Lut:
    """The table in `path`, or the built-in one."""
    return _built_in() if path is None else _read(path)


@cache
def _built_in() -> Lut:
    return _read(BUILT_IN)


def _read(path: Path) -> Lut:
    way_out = "make one with `stainwise ontology --out lut.json`"
    try:
        stored = json.loads(path.read_bytes())
    except OSError as error:
        raise InputError(f"{path} cannot be read ({error.strerror}); {way_out}") from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not JSON, so not a look-up table; {way_out}") from error
    if not isinstance(stored, dict) or stored.get("format") != FORMAT:
        raise InputError(f"{path} is not a stainwise look-up table; {way_out}")
    if stored.get("version") != VERSION:
        raise InputError(f"{path} has version {stored.get('version')} but this release reads {VERSION}; {way_out}")
    try:
        lut = Lut(
            _terms(Protein, stored["proteins"]),
            _terms(CellType, stored["cell_types"]),
            _terms(Structure, stored["structures"]),
            _labels(stored["ages"]),
        )
        _check(lut)
    except (KeyError, TypeError, AttributeError) as error:
        raise InputError(f"{path} is a damaged look-up table (at {error}); {way_out}") from error
    return lut


def _labels(stored: Any) -> Labels:
    if not isinstance(stored, list) or not all(isinstance(label, str) for label in stored):
        raise TypeError(repr(stored))
    return tuple(stored)


def _terms(kind: type[T], entries: list[dict[str, Any]]) -> dict[str, T]:
    terms = {}
    for entry in entries:
        fields: dict[str, Any] = {
            name: _labels(value) if getattr(kind, name, None) == () else _labels([value])[0]
            for name, value in entry.items()
        }
        terms[entry["label"]] = kind(**fields)
    return terms


def _check(lut: Lut) -> None:
    for protein in lut.proteins.values():
        if protein.compartment not in get_args(Compartment):
            raise KeyError(protein.compartment)
    for structure in lut.structures.values():
        for label in structure.cell_types + structure.surrounding_cell_types + structure.expected_cell_types:
            if label not in lut.cell_types:
                raise KeyError(label)


def write_lut(lut: Lut, path: Path) -> None:
    """Write one term a line, leaving out empty fields, so that two tables can be compared with diff."""
    sections = [f'"format": "{FORMAT}"', f'"version": {VERSION}', f'"ages": {json.dumps(lut.ages)}']
    for name in ("proteins", "cell_types", "structures"):
        entries = ({k: v for k, v in asdict(term).items() if v} for term in getattr(lut, name).values())
        sections.append(f'"{name}": [\n' + ",\n".join(json.dumps(e, ensure_ascii=False) for e in entries) + "\n]")
    with atomic_path(path) as partial:
        partial.write_text("{\n" + ",\n".join(sections) + "\n}\n", encoding="utf-8")
