"""Which image, mask, marker sheet and table of an MCMICRO project belong together.

It goes by the names of the files alone, so that the pipeline need not stage a whole project to learn what is in it.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path, PurePosixPath

from stainwise.errors import InputError
from stainwise.io.samplesheet import Row
from stainwise.progress import log

# From the most processed to the least: labsyspharm's folder, then nf-core's.
_IMAGE_FOLDERS = (("dearray", "tma_dearray"), ("background", "backsub"), ("registration", "registration/ashlar"))
_TIFF = re.compile(r"(.+?)(\.ome)?\.(tiff?|btf|qptiff)", re.IGNORECASE)
_MASK_PREFERENCE = ("cell", "cellMask", "cellRing", "cellRingMask")
_PARTS_OF_CELLS = re.compile(r"(nuclei|nucleus|cyto)(Ring)?(Mask)?")


@dataclass(frozen=True)
class Image:
    """`id` is the name that MCMICRO gave its masks and tables; `level` indexes _IMAGE_FOLDERS."""

    path: PurePosixPath
    id: str
    level: int


@dataclass(frozen=True)
class Segmentation:
    """One mask of one image. `tables` are where its table may be, whether or not it is there yet."""

    image: Image
    segmenter: str
    mask: PurePosixPath
    tables: tuple[PurePosixPath, ...]


class Project:
    def __init__(self, name: str, files: Iterable[str]) -> None:
        """`files` are relative to the project's folder."""
        self.name = name
        self.files = {path for path in map(PurePosixPath, files) if not path.name.startswith(".")}
        self._ordered = sorted(self.files)
        self.images = list(self._images())
        self._by_id = {image.id: image for image in reversed(self.images)}
        self.segmentations = list(self._segmentations())
        if not self.segmentations:
            lacks = "mask under segmentation/ for any of its images" if self.images else "image under registration/"
            raise InputError(
                f"{name} has no {lacks}; give the folder of a finished MCMICRO run, or list its files in a samplesheet"
            )

    @classmethod
    def read(cls, folder: Path) -> "Project":
        if not folder.is_dir():
            raise InputError(f"{folder} is not a folder; give the MCMICRO project, and in a container mount it")
        tops = {name.partition("/")[0] for names in _IMAGE_FOLDERS for name in names} | {
            "segmentation",
            "quantification",
        }
        patterns = ["*.csv", *(top + "/*" * depth for top in tops for depth in (1, 2, 3))]
        found = (path for pattern in patterns for path in folder.glob(pattern) if path.is_file())
        return cls(str(folder.resolve()), (path.relative_to(folder).as_posix() for path in found))

    def samples(self, segmenter: str | None = None) -> list[Row]:
        """A row per image and segmenter, with its whole-cell mask. An image with no mask gets a row without one."""
        segmenters = sorted({each.segmenter for each in self.segmentations})
        if segmenter is not None and segmenter not in segmenters:
            raise InputError(f"{self.name} has no masks from {segmenter}; choose one of {', '.join(segmenters)}")
        wanted = sorted((each for each in self.segmentations if segmenter in (None, each.segmenter)), key=_pairing)
        chosen = [min(masks, key=self._rank) for _, masks in groupby(wanted, _pairing)]
        counts = Counter(each.image for each in chosen)
        rows = [self._row(each.image, each, f"--{each.segmenter}" * (counts[each.image] > 1)) for each in chosen]
        level = min(image.level for image in counts)
        masked = {image.path for image in counts}
        return rows + [self._row(image) for image in self.images if image.level == level and image.path not in masked]

    def behind(self, table: str) -> Segmentation:
        """The image and mask on which the table of this name was measured."""
        found = [each for each in self.segmentations if table in (path.name for path in each.tables)]
        if len(found) != 1:
            raise InputError(
                f"{self.name} has {len(found) or 'no'} masks that a table named {table} could come from; "
                "give the project that the table was made in, or leave --project out to use the table alone"
            )
        return found[0]

    def markers(self, image: Image) -> PurePosixPath | None:
        """Background subtraction drops channels, so its images and their cores have a sheet of their own."""
        stem = image.id if image.level else image.id.rpartition("_")[0]
        stem = stem.removesuffix("_backsub")
        subtracted = ["background/markers_bs.csv", f"backsub/{stem}_backsub.csv", "backsub/markers_bs.csv"]
        return self._first(map(PurePosixPath, [*(subtracted if image.level < 2 else ()), "markers.csv"]))

    def _first(self, paths: Iterable[PurePosixPath]) -> PurePosixPath | None:
        return next((path for path in paths if path in self.files), None)

    def _rank(self, each: Segmentation) -> tuple[bool, bool, int]:
        kind = _kind(each.mask)
        place = _MASK_PREFERENCE.index(kind) if kind in _MASK_PREFERENCE else len(_MASK_PREFERENCE)
        return bool(_PARTS_OF_CELLS.fullmatch(kind)), self._first(each.tables) is None, place

    def _row(self, image: Image, masked: Segmentation | None = None, suffix: str = "") -> Row:
        # A core's number says nothing of its slide.
        name = f"{PurePosixPath(self.name).name}_{image.id}" if image.level == 0 and image.id.isdigit() else image.id
        files = {"image": image.path, "markers": self.markers(image)}
        if masked:
            files |= {"mask": masked.mask, "table": self._first(masked.tables)}
        return {"sample": name + suffix} | {column: str(path) for column, path in files.items() if path}

    def _images(self) -> Iterator[Image]:
        for level, folders in enumerate(_IMAGE_FOLDERS):
            for path in self._ordered:
                if str(path.parent) in folders and (tiff := _TIFF.fullmatch(path.name)) and tiff[1] != "TMA_MAP":
                    yield Image(path, tiff[1], level)

    def _segmentations(self) -> Iterator[Segmentation]:
        for mask in self._ordered:
            if len(mask.parts) == 3 and mask.parts[0] == "segmentation" and _TIFF.fullmatch(mask.name):
                if found := self._labsyspharm(mask) or self._nf_core(mask):
                    yield found
                else:
                    log.warning("Note: no image in %s goes with %s, so it is left out", self.name, mask)

    def _labsyspharm(self, mask: PurePosixPath) -> Segmentation | None:
        segmenter, _, name = mask.parent.name.partition("-")
        if (image := self._by_id.get(name)) is None:
            return None
        stems = (f"{name}--{segmenter}_{_kind(mask)}", f"{segmenter}-{name}_{_kind(mask)}")
        return Segmentation(image, segmenter, mask, _csvs("quantification", stems))

    def _nf_core(self, mask: PurePosixPath) -> Segmentation | None:
        stem = _TIFF.sub(r"\1", mask.name)
        name = re.sub(r"^mask_|_mask$|(\.ome)?_cp_masks$", "", stem)
        if (image := self._nf_core_image(name)) is None:
            return None
        segmenter = mask.parent.name.removeprefix("deepcell_")
        stems = (name, name.removesuffix("_backsub"), f"{image.path.name.partition('.')[0]}_{_kind(mask)}")
        return Segmentation(image, segmenter, mask, _csvs(f"quantification/mcquant/{segmenter}", stems))

    def _nf_core_image(self, name: str) -> Image | None:
        """Masks are named for the sample, even when made on its subtracted image or on core N of it."""
        if image := self._by_id.get(f"{name}_backsub") or self._by_id.get(name):
            return image
        core = self._by_id.get(name.rpartition("_")[2])
        slides = sum(image.level == 2 for image in self.images)
        # With several slides, each one's core N replaced the last, so it is unknown whose is left.
        return Image(core.path, name, 0) if core and core.level == 0 and slides <= 1 else None


def _pairing(each: Segmentation) -> tuple[str, str]:
    return each.image.id, each.segmenter


def _kind(mask: PurePosixPath) -> str:
    return mask.name.partition(".")[0]


def _csvs(folder: str, stems: Sequence[str]) -> tuple[PurePosixPath, ...]:
    return tuple(PurePosixPath(folder, f"{stem}.csv") for stem in stems)
