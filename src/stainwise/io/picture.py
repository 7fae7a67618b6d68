"""PNG and JPEG files, which can only be decoded whole."""

import struct
from collections.abc import Callable

import imagecodecs
import numpy as np

from stainwise.errors import InputError
from stainwise.io.binary import BinaryFile
from stainwise.io.chunked import Layer, Stack, check_size

PNG_SIGNATURE = b"\x89PNG"
JPEG_SIGNATURE = b"\xff\xd8\xff"
_JPEG_FRAMES = set(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
_PNG_GREY = (0, 4)


def png_stack(file: BinaryFile) -> Stack:
    width, height, bits, colour = struct.unpack(">IIBB", file.read(16, 10).data)
    check_size(str(file.path), (height, width), 1)
    if b"IEND" not in file.read(max(0, file.size - 4096), min(file.size, 4096)).tobytes():
        raise file.truncated("it has no end mark")
    return _stack(file, (height, width), bits, 1 if colour in _PNG_GREY else 3, imagecodecs.png_decode)


def jpeg_stack(file: BinaryFile) -> Stack:
    offset = 2
    while True:
        _, kind, length = struct.unpack(">BBH", file.read(offset, 4).data)
        if kind in _JPEG_FRAMES:
            break
        offset += 1 if kind == 0xFF else 2 + length
    bits, height, width, samples = struct.unpack(">BHHB", file.read(offset + 4, 6).data)
    if samples not in (1, 3):
        raise InputError(f"{file.path} is neither grey nor RGB; save it as RGB")
    # The decoder would paint the missing part grey.
    if b"\xff\xd9" not in file.read(offset, file.size - offset).tobytes():
        raise file.truncated("it has no end mark")
    return _stack(file, (height, width), bits, samples, imagecodecs.jpeg8_decode)


def _stack(
    file: BinaryFile, shape: tuple[int, int], bits: int, samples: int, codec: Callable[..., np.ndarray]
) -> Stack:
    def decode(_row: int, _column: int) -> np.ndarray:
        try:
            pixels = codec(file.read(0, file.size).data)
        except (RuntimeError, ValueError) as error:
            raise InputError(f"{file.path} has damaged pixel data ({error}); copy or export it again") from error
        return np.atleast_3d(pixels)  # transparency, if any, comes last and is not a channel

    return Stack([Layer(str(file.path), shape, np.dtype(np.uint16 if bits > 8 else np.uint8), samples, shape, decode)])
