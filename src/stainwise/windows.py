"""Rectangles of pixels, and the tiling of an image into them."""

from typing import NamedTuple


class Window(NamedTuple):
    """Rows `top:bottom` and columns `left:right`. A window may reach outside its image until it is clipped."""

    top: int
    left: int
    bottom: int
    right: int

    @classmethod
    def of(cls, shape: tuple[int, ...]) -> "Window":
        """The whole of an image with this height and width."""
        return cls(0, 0, shape[0], shape[1])

    @property
    def shape(self) -> tuple[int, int]:
        return self.bottom - self.top, self.right - self.left

    @property
    def slices(self) -> tuple[slice, slice]:
        return slice(self.top, self.bottom), slice(self.left, self.right)

    def grown(self, margin: int) -> "Window":
        return Window(self.top - margin, self.left - margin, self.bottom + margin, self.right + margin)

    def moved(self, down: int, across: int) -> "Window":
        return Window(self.top + down, self.left + across, self.bottom + down, self.right + across)

    def aligned(self, unit: int) -> "Window":
        """The smallest window around this one whose edges are multiples of `unit`."""
        top, left, bottom, right = self
        return Window(top - top % unit, left - left % unit, bottom + -bottom % unit, right + -right % unit)

    def clipped(self, to: "Window") -> "Window":
        return Window(
            max(self.top, to.top), max(self.left, to.left), min(self.bottom, to.bottom), min(self.right, to.right)
        )

    def within(self, outer: "Window") -> tuple[slice, slice]:
        """The slices that cut this window out of an array covering `outer`."""
        return (
            slice(self.top - outer.top, self.bottom - outer.top),
            slice(self.left - outer.left, self.right - outer.left),
        )


def tile_windows(shape: tuple[int, ...], size: int) -> list[Window]:
    """Squares of `size` that cover an image once, row by row; those at the far edges are smaller."""
    height, width = shape[:2]
    return [
        Window(top, left, min(top + size, height), min(left + size, width))
        for top in range(0, height, size)
        for left in range(0, width, size)
    ]
