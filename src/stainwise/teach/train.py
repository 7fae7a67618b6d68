"""From sorted or labelled thumbnails to a model file, with a picture of its training beside it."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from stainwise import __version__
from stainwise.errors import InputError
from stainwise.io.atomic import refuse_overwriting
from stainwise.io.cell_model import BUILT_IN, StoredNetwork, read_cell_model, write_cell_model
from stainwise.io.labels import read_labels
from stainwise.io.lut import Lut
from stainwise.io.thumbnails import Thumbnail
from stainwise.names import match_name
from stainwise.progress import log
from stainwise.sample import Sample
from stainwise.teach.curves import held_out_figures, write_curves
from stainwise.teach.gather import list_thumbnails, pick_names, read_marker, relabel
from stainwise.teach.lesson import Lesson, TooFewError, prepare_lesson
from stainwise.teach.thumbnails import labelled_thumbnails

if TYPE_CHECKING:
    from stainwise.teach.learn import Learnt


@dataclass(frozen=True)
class Training:
    only: Sequence[str] = ()  # markers; default: all
    scratch: bool = False
    steps: int | None = None
    keep: Path | None = None  # a model whose other markers' networks are carried over
    seed: int = 0
    threads: int | None = None


def train_on_folders(folders: Sequence[Path], labels: Path | None, out: Path, training: Training) -> None:
    """With `labels`, only the labelled thumbnails are used; without, each one's folder is its label."""
    refuse_overwriting([labels], [out])
    files = list_thumbnails(folders)
    markers = pick_names(training.only, list(files))
    table = read_labels(labels) if labels else None
    if table is not None and not training.only:
        for name in table["marker"].unique():
            if match_name(name, markers) is None:
                log.warning("%s has labels for %s, which has no thumbnails", labels, name)

    def sorted_thumbnails() -> Iterator[tuple[str, list[Thumbnail]]]:
        for marker in markers:
            thumbnails = read_marker(files[marker])
            if labels is None:
                if all(each.cell and each.cell.guess == each.positive for each in thumbnails):
                    log.warning("%s: every thumbnail still lies where it was guessed to; were they sorted?", marker)
                yield marker, thumbnails
            elif labelled := relabel(thumbnails, marker, table, labels):
                yield marker, labelled

    _train(sorted_thumbnails(), str(labels or ", ".join(map(str, folders))), out, training)


def train_on_sample(sample: Sample, labels: Path, lut: Lut, out: Path, training: Training) -> None:
    refuse_overwriting([*sample.files, labels], [out])
    markers = pick_names(training.only, sample.marker_names)
    thumbnails = labelled_thumbnails(sample, labels, lut, training.threads)
    _train(((name, thumbnails[name]) for name in markers if name in thumbnails), str(labels), out, training)


def curves_path(model: Path) -> Path:
    return model.with_name(f"{model.stem}_training.png")


def _train(thumbnails: Iterable[tuple[str, list[Thumbnail]]], source: str, out: Path, training: Training) -> None:
    if out.is_dir():
        raise InputError(f"{out} is a folder; give --out the name of the model's file, such as {out / 'model.zip'}")
    earlier = read_cell_model(training.keep) if training.keep else []
    lessons = _lessons(thumbnails, source, training.seed)
    if not find_spec("tensorflow"):
        raise InputError("training needs TensorFlow; install stainwise[train]")
    out.parent.mkdir(parents=True, exist_ok=True)
    from stainwise.teach.learn import learn  # only now, with the input checked, load TensorFlow

    built_in, networks = read_cell_model(BUILT_IN)[0].weights or b"", []
    for lesson in lessons:
        scratch = training.scratch or lesson.cell_area is None
        log.info(
            "%s: %s on %d positive and %d negative thumbnails%s",
            *(lesson.marker, "training from scratch" if scratch else "fine-tuning"),
            *(lesson.positive.sum(), (~lesson.positive).sum(), "" if lesson.cell_area else ", which have no cell mask"),
        )
        learnt = learn(
            lesson, built_in, scratch=scratch, steps=training.steps, seed=training.seed, threads=training.threads
        )
        networks.append(_stored(lesson, learnt, scratch, training.seed))
        _report(networks[-1])
    names = [network.name for network in networks]
    write_cell_model(out, [*(network for network in earlier if not match_name(network.name, names)), *networks])
    write_curves(curves_path(out), networks)
    log.info("Wrote %s and %s; use the model with --model", out, curves_path(out))


def _lessons(thumbnails: Iterable[tuple[str, list[Thumbnail]]], source: str, seed: int) -> list[Lesson]:
    lessons, refusals = [], []
    for marker, group in thumbnails:
        try:
            lessons.append(prepare_lesson(marker, group, seed))
        except TooFewError as error:
            refusals.append(str(error))
    if not lessons:
        nothing = "no label fits a cell here; check its sample and marker names"
        raise InputError(f"{source} cannot train a model: {'. '.join(refusals) or nothing}")
    for refusal in refusals:
        log.warning("Left to the built-in network: %s", refusal)
    return lessons


def _stored(lesson: Lesson, learnt: "Learnt", scratch: bool, seed: int) -> StoredNetwork:
    history, split = learnt.history, lesson.split
    provenance = {
        "stainwise": __version__,
        "started_from": "scratch" if scratch else "built-in",
        "samples": lesson.samples,
        "positive": int(lesson.positive.sum()),
        "negative": int((~lesson.positive).sum()),
        "split": [len(split.training), len(split.validation), len(split.test)],
        "pixels_between_parts": split.apart,
        "seed": seed,
        "best_step": min(zip(history.validation, history.steps, strict=True))[1],
        "held_out": asdict(learnt.held_out),
        "built_in_held_out": learnt.built_in and asdict(learnt.built_in),
        "curves": {name: [round(value, 4) for value in values] for name, values in asdict(history).items()},
    }
    return StoredNetwork(
        lesson.marker,
        learnt.graph,
        learnt.weights,
        markers=(lesson.marker,),
        inputs="stainwise" if lesson.cell_area else "unmasked",
        cell_area=lesson.cell_area,
        statistic="mean" if lesson.cell_area else "median",
        provenance=provenance,
    )


def _report(network: StoredNetwork) -> None:
    log.info("%s: %s", network.name, held_out_figures(network))
    new, old = network.provenance["held_out"], network.provenance["built_in_held_out"]
    if old is None:
        log.info("%s: the built-in network needs cell masks, so it could not be compared", network.name)
    elif new["f1"] <= old["f1"]:
        log.warning(
            "%s: the new model is no better than the built-in one on the held-out cells. "
            "Keep to the built-in one, or label more cells that it gets wrong.",
            network.name,
        )
