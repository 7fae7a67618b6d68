"""Pictures that live inside a page."""

import base64

import cv2
import numpy as np


def picture(rgb: np.ndarray, *, photo: bool = False) -> str:
    """A data URI: JPEG for a photo, with colour at full resolution so that outlines stay sharp; else PNG."""
    jpeg = [cv2.IMWRITE_JPEG_QUALITY, 82, cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444]
    png = [cv2.IMWRITE_PNG_COMPRESSION, 2]
    kind = "jpeg" if photo else "png"
    _, encoded = cv2.imencode(f".{kind}", cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR), jpeg if photo else png)
    return f"data:image/{kind};base64,{base64.b64encode(encoded.tobytes()).decode()}"
