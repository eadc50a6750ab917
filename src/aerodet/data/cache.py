"""Training images, decoded once at the size that the model sees, in one memory-mapped file."""

import hashlib
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from aerodet.data.dataset import Sample
from aerodet.files import made_once
from aerodet.inference.runtime import decode, fitted_size, resize


class ImageCache:
    """Workers on one machine share the file, and the kernel keeps as much of it in memory as there is room for."""

    def __init__(self, samples: Sequence[Sample], image_size: int, folder: Path) -> None:
        self.samples = samples
        self.sizes = [fitted_size(sample.width, sample.height, image_size) for sample in samples]
        self._offsets = np.cumsum([0] + [3 * width * height for width, height in self.sizes]).tolist()
        content = hashlib.sha256("".join(sample.digest for sample in samples).encode()).hexdigest()
        path = made_once(folder / f"{content[:32]}-{image_size}.rgb", self._write)
        self._pixels = np.asarray(np.memmap(path, np.uint8, "r"))

    def __len__(self) -> int:
        return len(self.samples)

    def image(self, index: int) -> np.ndarray:
        """A read-only RGB view, (h, w, 3)."""
        width, height = self.sizes[index]
        return self._pixels[self._offsets[index] : self._offsets[index + 1]].reshape(height, width, 3)

    def scale(self, index: int) -> np.ndarray:
        """The factor from a box in the original to that box in the cached image."""
        sample = self.samples[index]
        return np.tile(np.divide(self.sizes[index], (sample.width, sample.height)), 2)

    def _write(self, path: Path) -> None:
        # Plain writes, because a full disk would end a process that writes through a mapping with a bus error.
        path.touch()

        def write_image(index: int) -> None:
            with path.open("r+b") as file:
                file.seek(self._offsets[index])
                file.write(resize(decode(self.samples[index].location.read()), self.sizes[index]).data)

        with ThreadPoolExecutor(os.cpu_count()) as pool:
            list(pool.map(write_image, range(len(self))))
