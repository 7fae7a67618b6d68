"""An image with its mask and markers, opened and checked against each other."""

from dataclasses import dataclass
from pathlib import Path

from stainwise.errors import InputError
from stainwise.io.image import open_image
from stainwise.io.markers import Marker, resolve_markers
from stainwise.io.mask import open_mask
from stainwise.io.raster import Raster
from stainwise.names import sample_name


@dataclass(frozen=True)
class Sample:
    name: str
    image: Raster
    mask: Raster
    markers: list[Marker]
    files: tuple[Path | None, ...] = ()  # what it was read from

    def __post_init__(self) -> None:
        refuse_other_size(self.mask, self.image)

    @property
    def marker_names(self) -> list[str]:
        return [marker.name for marker in self.markers]


def open_sample(
    image: Path, mask: Path, markers: Path | None = None, name: str | None = None, mask_plane: int | None = None
) -> Sample:
    """Reads headers only."""
    pixels = open_image(image)
    cells, channels = open_mask(mask, mask_plane), resolve_markers(pixels, markers)
    return Sample(sample_name(name, image), pixels, cells, channels, (image, mask, markers))


def refuse_other_size(raster: Raster, image: Raster) -> None:
    if raster.shape != image.shape:
        raise InputError(
            f"{raster.source} is {raster.shape[1]} x {raster.shape[0]} pixels but {image.source} is "
            f"{image.shape[1]} x {image.shape[0]}; give the one that was made from this image, at full resolution"
        )
