"""A folder of images with their outlines: one `regions.json` for all, or a GeoJSON file beside each."""

from pathlib import Path

from stainwise.errors import InputError
from stainwise.io.polygons import Outlines, read_outlines
from stainwise.names import sample_name
from stainwise.progress import log

_IMAGES = (".tif", ".tiff", ".btf", ".tf2", ".tf8", ".qptiff", ".zarr", ".png", ".jpg", ".jpeg")


def outlined_images(folder: Path) -> dict[Path, Outlines]:
    """A GeoJSON file is named IMAGE.geojson or IMAGE_regions.geojson, with or without the image's extension."""
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder; give the one that holds the images and their outlines")
    files = sorted(path for path in folder.iterdir() if not path.name.startswith("."))
    images = [path for path in files if path.suffix.lower() in _IMAGES]
    found: dict[Path, Outlines] = {}
    absent = []
    for path in files:
        if path.name.lower() != "regions.json" and path.suffix.lower() != ".geojson":
            continue
        for name, outlines in read_outlines(path).items():
            image = _image_named(name or path.stem.removesuffix("_regions"), images, path)
            if image in found:
                raise InputError(f"{image} is outlined twice, the second time in {path}; keep one")
            if image is None:
                absent.append(name or path.name)
            else:
                found[image] = outlines
    if not found:
        cause = f"no image for the outlines of {', '.join(absent[:5])}" if absent else "no regions.json or GeoJSON file"
        raise InputError(f"{folder} has {cause}; put the images and their outlines together, under the same names")
    if absent:
        log.warning("%s has no image for the outlines of %s; they are left out", folder, ", ".join(absent))
    return dict(sorted(found.items()))


def _image_named(name: str, images: list[Path], source: Path) -> Path | None:
    stem = sample_name(None, Path(name)).casefold()
    matches = [path for path in images if path.name == name]
    matches = matches or [path for path in images if sample_name(None, path).casefold() == stem]
    if len(matches) > 1:
        raise InputError(f"{source} could be for {matches[0].name} or {matches[1].name}; use the image's whole name")
    return matches[0] if matches else None
