"""Training images, decoded once at the size that the model sees, in one file."""

import hashlib
import os
import weakref
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from aerodet.data.dataset import Sample
from aerodet.files import made_once
from aerodet.inference.runtime import Sizing, decode, resize

STRIP = 128
"""An image is stored as upright strips of this width, so that a window takes a few short reads."""


class ImageCache:
    """Workers on one machine share the file, and hold none of it. Mapping it would cost a page fault every few rows."""

    def __init__(self, samples: Sequence[Sample], sizing: Sizing, folder: Path) -> None:
        self.samples = samples
        self.sizes = [sizing.of(sample.width, sample.height) for sample in samples]
        self._offsets = np.cumsum([0] + [3 * width * height for width, height in self.sizes]).tolist()
        content = hashlib.sha256(repr(([sample.digest for sample in samples], self.sizes)).encode()).hexdigest()
        self._file = os.open(made_once(folder / f"{content[:32]}.strips", self._write), os.O_RDONLY)
        os.posix_fadvise(self._file, 0, 0, os.POSIX_FADV_RANDOM)
        weakref.finalize(self, os.close, self._file)

    def __len__(self) -> int:
        return len(self.samples)

    def read_into(self, window: np.ndarray, index: int, left: int, top: int) -> None:
        """Fill `window` (h, w, 3) with the image's RGB pixels from this corner on. It must lie within the image."""
        (width, height), (rows, columns, _) = self.sizes[index], window.shape
        for start in range(left - left % STRIP, left + columns, STRIP):
            row_bytes = 3 * min(STRIP, width - start)
            offset = self._offsets[index] + 3 * start * height + top * row_bytes
            strip = np.frombuffer(os.pread(self._file, rows * row_bytes, offset), np.uint8).reshape(rows, -1, 3)
            first, last = max(left, start), min(left + columns, start + STRIP)
            window[:, first - left : last - left] = strip[:, first - start : last - start]

    def scale(self, index: int) -> np.ndarray:
        """The factor from a box in the original to that box in the cached image."""
        (width, height), sample = self.sizes[index], self.samples[index]
        return np.array([width / sample.width, height / sample.height] * 2)

    def _write(self, path: Path) -> None:
        path.touch()

        def write_image(index: int) -> None:
            image = resize(decode(self.samples[index].location.read()), self.sizes[index])
            with path.open("r+b") as file:
                file.seek(self._offsets[index])
                file.writelines(image[:, start : start + STRIP].tobytes() for start in range(0, image.shape[1], STRIP))

        with ThreadPoolExecutor(os.cpu_count()) as pool:
            list(pool.map(write_image, range(len(self))))
