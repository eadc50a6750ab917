"""Training images, decoded once at the size that the model sees, in one memory-mapped file."""

import hashlib
import mmap
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from aerodet.data.dataset import Sample
from aerodet.files import made_once
from aerodet.inference.runtime import Sizing, decode, resize

MOST_HELD_BYTES = 2**30


class ImageCache:
    """Workers on one machine share the file. Each holds a bounded part of it, and the kernel caches what it likes."""

    def __init__(self, samples: Sequence[Sample], sizing: Sizing, folder: Path) -> None:
        self.samples = samples
        self.sizes = [sizing.of(sample.width, sample.height) for sample in samples]
        self._offsets = np.cumsum([0] + [3 * width * height for width, height in self.sizes]).tolist()
        content = hashlib.sha256(repr(([sample.digest for sample in samples], self.sizes)).encode()).hexdigest()
        with made_once(folder / f"{content[:32]}.rgb", self._write).open("rb") as file:
            self._mapping = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        self._pixels = np.frombuffer(self._mapping, np.uint8)
        self._held: set[int] = set()
        self._held_bytes = 0

    def __len__(self) -> int:
        return len(self.samples)

    def image(self, index: int) -> np.ndarray:
        """A read-only RGB view, (h, w, 3)."""
        width, height = self.sizes[index]
        if index not in self._held:
            if self._held_bytes + 3 * width * height > MOST_HELD_BYTES:
                self._mapping.madvise(mmap.MADV_DONTNEED)  # views stay valid, and fault their pages in again
                self._held, self._held_bytes = set(), 0
            self._held.add(index)
            self._held_bytes += 3 * width * height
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
