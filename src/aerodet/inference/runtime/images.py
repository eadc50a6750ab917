"""From an image file to the pixels that a network takes."""

import io
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from os import PathLike
from pathlib import Path
from typing import IO, NamedTuple

import cv2
import numpy as np
import PIL.Image

Image = bytes | str | PathLike[str] | np.ndarray
"""A file's bytes, its path, or RGB bytes (h, w, 3)."""

JPEG_FORMATS = ("JPEG", "MPO")
"""In Pillow's names. Many drones save the second, which also holds a preview."""
PADDING_GREY = 114
SIDE_MULTIPLE = 32
MOST_PIXELS = 500_000_000
HUGE_PIXELS = 50_000_000
"""Only one image above this is in memory at a time."""

_UNREADABLE = "it is not a readable JPEG, PNG, TIFF, WebP or BMP image"
_REDUCED = {8: cv2.IMREAD_REDUCED_COLOR_8, 4: cv2.IMREAD_REDUCED_COLOR_4, 2: cv2.IMREAD_REDUCED_COLOR_2}
_one_huge, _pillows_limit = threading.Lock(), threading.Lock()


class ImageError(ValueError):
    """An image cannot be read."""


class Pixels(NamedTuple):
    array: np.ndarray
    reduction: int
    """One of these pixels is so many of the original's, along each side."""
    width: int
    height: int
    """The original's, upright."""


@contextmanager
def opened(image: Image, needed_side: Callable[[int], float]) -> Iterator[Pixels]:
    """`needed_side` says, for the original's long side, how far a JPEG may be reduced as it is decoded."""
    if isinstance(image, np.ndarray):
        if image.dtype != np.uint8 or image.shape[2:] != (3,) or not image.size:
            raise ImageError(f"an array must be RGB uint8 of shape (h, w, 3), not {image.dtype} {image.shape}")
        yield Pixels(image, 1, image.shape[1], image.shape[0])
        return
    try:
        file = io.BytesIO(image) if isinstance(image, bytes | bytearray) else Path(image).open("rb")  # noqa: SIM115
    except OSError as error:
        raise ImageError(error.strerror) from None
    with file:
        width, height = (head := header(file)).size
        side, jpeg = max(width, height), head.format in JPEG_FORMATS
        reduction = next((each for each in _REDUCED if jpeg and side / each >= needed_side(side)), 1)
        with _one_huge if width * height > HUGE_PIXELS * reduction**2 else nullcontext():
            file.seek(0)
            array = decode(file.read(), reduction)
            if reduction == 1:
                height, width, _ = array.shape
            elif array.shape[1] != -(-width // reduction):  # its EXIF orientation turned it
                width, height = height, width
            yield Pixels(array, reduction, width, height)


def header(file: IO[bytes]) -> PIL.Image.Image:
    """An image within `MOST_PIXELS`, not yet decoded. Pillow's own limit is below the sizes of survey images."""
    with _pillows_limit:
        theirs, PIL.Image.MAX_IMAGE_PIXELS = PIL.Image.MAX_IMAGE_PIXELS, None
        try:
            image = PIL.Image.open(file, formats=("JPEG", "PNG", "TIFF", "WEBP", "BMP"))
        except (OSError, SyntaxError, ValueError):
            raise ImageError(_UNREADABLE) from None
        finally:
            PIL.Image.MAX_IMAGE_PIXELS = theirs
    if image.width * image.height > MOST_PIXELS:
        raise ImageError(f"its {image.width:,}×{image.height:,} pixels are more than the limit of {MOST_PIXELS:,}")
    return image


def decode(data: bytes, reduction: int = 1) -> np.ndarray:
    """RGB bytes (h, w, 3), turned upright as the file's EXIF orientation says."""
    flags = _REDUCED.get(reduction, cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH)
    image = cv2.imdecode(np.frombuffer(data, np.uint8), flags) if data else None
    if image is None:
        raise ImageError(_UNREADABLE)
    image = image if image.dtype == np.uint8 else _to_bytes(image)
    if image.ndim == 2:
        return cv2.cvtColor(image, cv2.COLOR_GRAY2RGB)
    for top in range(0, len(image), 1024):  # OpenCV copies what it converts in place
        band = image[top : top + 1024]
        cv2.cvtColor(band, cv2.COLOR_BGR2RGB, band)
    return image


def _to_bytes(image: np.ndarray) -> np.ndarray:
    """Thermal and satellite sensors fill a narrow part of their 16 bits, which is stretched or it would be flat."""
    if image.dtype == np.uint16 and np.ptp(image) >= 2**14:
        return cv2.convertScaleAbs(image, alpha=1 / 257)
    return cv2.normalize(np.nan_to_num(image, posinf=0, neginf=0), np.empty(0), 0, 255, cv2.NORM_MINMAX, cv2.CV_8U)


def fitted_size(width: int, height: int, long_side: float) -> tuple[int, int]:
    scale = long_side / max(width, height)
    return max(1, round(width * scale)), max(1, round(height * scale))


def resize(image: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    # Bilinear sampling skips pixels below half size, and small objects with them, so halve first.
    while image.shape[1] > 2 * size[0] and image.shape[0] > 2 * size[1]:
        image = cv2.resize(image, (-(-image.shape[1] // 2), -(-image.shape[0] // 2)), interpolation=cv2.INTER_LINEAR)
    return cv2.resize(image, size, interpolation=cv2.INTER_LINEAR)


def pad(image: np.ndarray, multiple: int = SIDE_MULTIPLE) -> np.ndarray:
    bottom, right = (-side % multiple for side in image.shape[:2])
    return cv2.copyMakeBorder(image, 0, bottom, 0, right, cv2.BORDER_CONSTANT, value=(PADDING_GREY,) * 3)
