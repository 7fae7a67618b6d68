"""Leave-one-image-out accuracy and cost of `regions train` and `regions find`, and what each part contributes.

Usage: python benchmarks/regions_accuracy.py DATA/regions/lungmap WORK [--threads N] [--seed N]

Models that are already in WORK are used again.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from stainwise.evaluate.regions import count_matches, evaluate_regions, score_regions
from stainwise.io.outlined_folder import outlined_images
from stainwise.io.polygons import Outlines, Region
from stainwise.io.region_model import RegionModel, read_region_model
from stainwise.io.region_settings import COLOR_CLASSES, Settings
from stainwise.regions import finder
from stainwise.regions.field import Field
from stainwise.regions.patches import outline
from stainwise.regions.stage import Specimen, candidate_regions, named_regions
from stainwise.regions.stages import default_stages
from stainwise.regions.train import classifier_examples, training_example
from stainwise.regions.trees import Trees, fit_trees

SOURCES = {
    "colour stages": ["color"],
    "saturation stages": ["saturation"],
    "both kinds of stage": ["color", "saturation"],
    "learned proposals": ["learned"],
    "all sources": ["learned", "color", "saturation"],
}


def timed(*words: object) -> str:
    """Run a stainwise command, and tell its cost as a whole process."""
    start = time.perf_counter()
    _, status, usage = os.wait4(subprocess.Popen([sys.executable, "-m", "stainwise", *map(str, words)]).pid, 0)
    if status:
        sys.exit(f"stainwise {words[0]} {words[1]} failed")
    cpu = usage.ru_utime + usage.ru_stime
    return f"{cpu:.1f} CPU s, {time.perf_counter() - start:.1f} s wall, {usage.ru_maxrss >> 10} MB"


def train_without(held_out: Path, model: Path, options: list[object]) -> None:
    data, fold = held_out.parent, model.with_suffix("")
    shutil.copytree(data, fold, copy_function=shutil.copyfile, ignore=lambda *_: [held_out.name], dirs_exist_ok=True)
    fold.chmod(0o755)
    outlines = json.loads((data / "regions.json").read_text())
    (fold / "regions.json").write_text(json.dumps({k: v for k, v in outlines.items() if k != held_out.name}))
    print("train:", timed("regions", "train", "--images", fold, "--out", model, *options), flush=True)


def variants(
    held_out: Path, outlined: dict[Path, Outlines], model: RegionModel, reachable: dict[str, int]
) -> Iterator[tuple[str, list[Region]]]:
    """The regions found with one part or another left out; `reachable` counts the structures that a source proposes."""
    specimens = {path: Specimen.open(path, path.parent / "metadata.json") for path in outlined}
    examples = {
        path: training_example(
            Field(each.image, each.panel, model.shrink), outlined[path], model.labels, model.probes, each.lut
        )
        for path, each in specimens.items()
    }
    survey, labels = finder.Survey(examples.pop(held_out).planes, model, 1), len(model.labels)
    proposals, weighed = list(survey.proposals()), list(finder.weigh(survey))

    def regions(candidates: list[finder.Candidate]) -> list[Region]:
        chosen = finder.select(candidates, survey.maps.depth.shape)
        shapes = finder.separate_outlines(
            [each.patch for each in chosen], model.shrink, specimens[held_out].image.shape
        )
        named = zip(chosen, shapes, strict=True)
        return [Region(model.labels[each.probabilities[1:].argmax()], shape) for each, shape in named if shape.area]

    for name, sources in SOURCES.items():
        shapes = [outline(patch, model.shrink) for source, patch in proposals if source in sources]
        reachable[name] += count_matches(shapes, [region.shape for region in outlined[held_out].regions])
        yield name, regions([each for each in weighed if each.source in sources])

    known, classes = classifier_examples(model, list(examples.values()), 1)
    trees, blind = Trees(model.trees), Trees(fit_trees(known[:, :-labels], classes, labels + 1, 0))
    opinions = {
        "network without trees": lambda row: (row[: labels + 1], row[: labels + 1]),
        "trees without the network's own vote": lambda row: (trees(row), trees(row)),
        "no ontology evidence": lambda row: (row[: labels + 1], blind(row[:-labels])),
    }
    rows = [survey.features(each.patch) for each in weighed]
    for name, opinion in opinions.items():
        blended = (finder.blend(*opinion(row), row[labels + 1]) for row in rows)
        yield name, regions([replace(each, probabilities=p) for each, p in zip(weighed, blended, strict=True)])

    specimen = specimens[held_out]
    older = replace(specimen, metadata=replace(specimen.metadata, age="P7"))
    yield "age given as P7", named_regions(older, model, {}, finder.MIN_PROBABILITY, 1)[1]
    yield "no model", candidate_regions(specimen, Settings(), None, 1)[1]
    plain = Settings(default_stages(specimen.panel.colors, [], COLOR_CLASSES))
    yield "no model, stages not from the ontology", candidate_regions(specimen, plain, None, 1)[1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--threads", default=2)
    parser.add_argument("--seed", default=0)
    options = parser.parse_args()
    outlined, threads = outlined_images(options.data), ["--threads", options.threads]
    pairs, reachable, results = defaultdict(list), defaultdict(int), []
    for number, image in enumerate(outlined, 1):
        model = options.work / f"fold_{number}.zip"
        if not model.exists():
            train_without(image, model, [*threads, "--seed", options.seed])
        inputs = ["--image", image, "--metadata", options.data / "metadata.json", "--model", model]
        print("find:", timed("regions", "find", *inputs, "--out", options.work, *threads))
        results.append(options.work / f"{image.stem}_regions.geojson")
        print(
            f"{image.name}: F1 {evaluate_regions(results[-1], options.data / 'regions.json').overall.f1:.3f}",
            flush=True,
        )
    # After all the timings, since a child's peak memory starts from this process's own.
    for number, (image, truth) in enumerate(outlined.items(), 1):
        model = read_region_model(options.work / f"fold_{number}.zip")
        for name, found in variants(image, outlined, model, reachable):
            sides = found, truth.regions
            unnamed = tuple([Region("any", region.shape) for region in side] for side in sides)
            pairs[name].append(unnamed if name.startswith("no model") else sides)
    print(evaluate_regions(results, options.data / "regions.json"), end="\n\n")
    total = np.sum([len(truth.regions) for truth in outlined.values()])
    for name, scored in pairs.items():
        report = score_regions(scored)
        reach = f", proposes {reachable[name] / total:.2f} of the structures" if name in reachable else ""
        found = "/".join(str(counts.predicted) for counts in report.by_label.values())
        print(f"{name}: F1 {report.overall.f1:.3f}, macro F1 {report.macro_f1:.3f}, reported {found}{reach}")


if __name__ == "__main__":
    main()
