"""OME-TIFF: its XML says which page, of which file, holds each channel."""

from pathlib import Path
from xml.etree.ElementTree import Element

from stainwise.errors import InputError
from stainwise.io.chunked import Stack, check_size, refuse_stack
from stainwise.io.safe_xml import parse_xml
from stainwise.io.tiff_pages import Tiff, open_tiff, page_layers


def ome_stack(tiff: Tiff) -> Stack:
    path = tiff.path
    root = parse_xml(tiff.pages[0].description, path)
    pixels = _main_image(root, path)
    height, width, channels, depth, times = (_number(pixels, f"Size{axis}", 1, path) for axis in "YXCZT")
    check_size(str(path), (height, width), channels)
    refuse_stack(str(path), depth, times)
    planes = max(1, channels // max(1, tiff.pages[0].samplesperpixel))
    found = _locate_planes(tiff, root, pixels, planes)
    if len(found) < planes:
        raise InputError(
            f"{path} is truncated, or its metadata is from another image: that claims {planes} planes of "
            f"{width} x {height} pixels, but {len(found)} are present; export it again"
        )
    layers = [layer for _, (owner, page) in sorted(found.items()) for layer in page_layers(owner, owner.pages[page])]
    if layers[0].shape != (height, width):
        raise InputError(
            f"{path} is {layers[0].shape[1]} x {layers[0].shape[0]} pixels but its metadata claims "
            f"{width} x {height}; export it again"
        )
    return Stack(layers, [channel.get("Name") for channel in pixels.iterfind("{*}Channel")])


def _main_image(root: Element, path: Path) -> Element:
    """The largest image. Much smaller ones are labels, overviews and pyramid levels."""
    images = root.findall("{*}Image/{*}Pixels")
    if not images:
        raise InputError(
            f"{path} is one part of a multi-file OME-TIFF and does not describe the image; give the part that does, "
            "or a folder that holds one TIFF per channel"
        )
    areas = [_number(image, "SizeX", 1, path) * _number(image, "SizeY", 1, path) for image in images]
    if (count := sum(3 * area > max(areas) for area in areas)) > 1:
        raise InputError(f"{path} holds {count} separate images; export one, with its markers as channels")
    return images[areas.index(max(areas))]


def _locate_planes(tiff: Tiff, root: Element, pixels: Element, planes: int) -> dict[int, tuple[Tiff, int]]:
    """The file and page of each plane that is present, by plane number."""
    blocks = pixels.findall("{*}TiffData") or [Element("TiffData")]
    links = [block.find("{*}UUID") for block in blocks]
    names = [_linked_name(link, root) for link in links]
    files = {"": tiff, tiff.path.name: tiff}
    # A lone file that was renamed still links to its old name.
    if len(set(names)) == 1 and not ("UUID" in root.attrib and (tiff.path.parent / names[0]).is_file()):
        files[names[0]] = tiff
    found = {}
    for block, name in zip(blocks, names, strict=True):
        if name not in files:
            files[name] = open_tiff(_linked_path(tiff.path, name))
        owner = files[name]
        page, first = _number(block, "IFD", 0, tiff.path), _number(block, "FirstC", 0, tiff.path)
        count = _number(block, "PlaneCount", 1 if "IFD" in block.attrib else planes, tiff.path)
        for step in range(min(count, len(owner.pages) - page, planes - first)):
            found[first + step] = owner, page + step
    return found


def _linked_name(link: Element | None, root: Element) -> str:
    if link is None or (link.text and link.text.strip() == root.get("UUID")):
        return ""
    return link.get("FileName", "")


def _linked_path(path: Path, name: str) -> Path:
    # Links are followed only within the file's own folder, or that of its target when it is a staged link.
    for folder in (path.parent, path.resolve().parent):
        if (linked := folder / Path(name).name).is_file():
            return linked
    raise InputError(f"{path} is one part of a multi-file OME-TIFF, and its part {name} is missing; put it beside it")


def _number(element: Element, name: str, default: int, path: Path) -> int:
    text = element.get(name, str(default)).strip()
    if not text.isdecimal() or len(text) > 30:
        raise InputError(f"{path} has damaged OME metadata: {name} is {text[:30]!r}; export it again")
    return int(text)
