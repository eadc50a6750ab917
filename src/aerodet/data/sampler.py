"""The host's half of a batch: every random choice, and plain copies out of the cache.

A crop depends only on the seed and on its number. The position in the data is therefore one integer, and a batch is
the same whatever the number of workers.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
import torch

from aerodet import boxes as geometry
from aerodet.config.schema import Training
from aerodet.data.batch import Windows
from aerodet.data.cache import ImageCache
from aerodet.data.layouts import Crops, Mosaics, Tile
from aerodet.inference.runtime import PADDING_GREY

MIN_VISIBLE = 0.3
"""A box cut down to less than this share becomes an ignored region."""
MIN_SIDE = 1.0
LUMA = np.array([0.299, 0.587, 0.114])


class _Window(NamedTuple):
    transform: np.ndarray
    colour: np.ndarray
    boxes: np.ndarray
    labels: np.ndarray


class Sampler:
    def __init__(self, cache: ImageCache, settings: Training, image_size: int) -> None:
        self.cache = cache
        self.settings = settings
        self.layout = Crops(cache, settings) if settings.layout == "crop" else Mosaics(cache, settings)
        # Zoomed far out, a crop shows grey around a canvas of two images a side.
        self.side = min(math.ceil(settings.crop / settings.scale[0]), max(2 * image_size, settings.crop))

    def windows(self, numbers: Sequence[int]) -> Windows:
        rngs = [np.random.default_rng([self.settings.seed, number]) for number in numbers]
        blend_into = [row for row, rng in enumerate(rngs) if rng.random() < self.settings.mixup]
        shares = [rngs[row].beta(8, 8) for row in blend_into]
        rows = [*range(len(rngs)), *blend_into]

        pixels = np.empty((len(rows), self.side, self.side, 4), np.uint8)
        pixels.view(np.uint32)[:] = np.array([PADDING_GREY] * 3 + [0], np.uint8).view(np.uint32)
        windows = [self._fill(canvas, rngs[row]) for canvas, row in zip(pixels, rows, strict=True)]
        boxes, labels = _pad(windows, rows, len(rngs))
        return Windows(
            pixels=torch.from_numpy(pixels),
            transforms=torch.from_numpy(np.array([window.transform for window in windows], np.float32)),
            colours=torch.from_numpy(np.array([window.colour for window in windows], np.float32)),
            blend_into=torch.tensor(blend_into, dtype=torch.int64),
            blend_shares=torch.tensor(shares, dtype=torch.float32),
            boxes=torch.from_numpy(boxes),
            labels=torch.from_numpy(labels),
        )

    def _fill(self, canvas: np.ndarray, rng: np.random.Generator) -> _Window:
        crop = self.settings.crop
        seen = round(crop / rng.uniform(*self.settings.scale))  # the crop's side, in cached pixels
        side = min(seen, self.side)
        pasted = [self._paste(canvas[:side, :side], tile) for tile in self.layout.tiles(rng, side)]
        boxes, labels = (np.concatenate(parts) for parts in zip(*pasted, strict=True))

        boxes = (boxes + (seen - side) / 2) * (crop / seen)
        zoom, centre = seen / self.side, side / self.side - 1
        flip = rng.random() < self.settings.flip
        if flip:
            boxes[:, [0, 2]] = crop - boxes[:, [2, 0]]
        transform = np.array([[-zoom if flip else zoom, 0, centre], [0, zoom, centre]])
        large_enough = (geometry.sizes(boxes) >= MIN_SIDE).all(1)
        return _Window(transform, _colour(rng, self.settings.hsv), boxes[large_enough], labels[large_enough])

    def _paste(self, canvas: np.ndarray, tile: Tile) -> tuple[np.ndarray, np.ndarray]:
        """Copy a tile in, mark its ignored regions, and return its boxes in the window with their labels."""
        image, sample = self.cache.image(tile.image), self.cache.samples[tile.image]
        extent = np.array([[tile.x, tile.y, tile.x + image.shape[1], tile.y + image.shape[0]]])
        whole = (0, 0, len(canvas), len(canvas))
        left, top, right, bottom = shown = geometry.clip(geometry.clip(extent, tile.cell), whole)[0].astype(int)
        if left == right or top == bottom:
            return sample.boxes[:0], sample.labels[:0]
        cut = image[top - tile.y : bottom - tile.y, left - tile.x : right - tile.x]
        cv2.mixChannels([cut], [canvas[top:bottom, left:right]], [0, 0, 1, 1, 2, 2])

        scale, corner = self.cache.scale(tile.image), (tile.x, tile.y) * 2
        boxes = geometry.clip(sample.boxes * scale + corner, extent[0])
        clipped = geometry.clip(boxes, shown)
        kept = geometry.areas(clipped) >= MIN_VISIBLE * geometry.areas(boxes)
        regions = np.concatenate([geometry.clip(sample.masked * scale + corner, shown), clipped[~kept]])
        for x1, y1, x2, y2 in regions[geometry.areas(regions) > 0]:
            canvas[int(y1) : math.ceil(y2), int(x1) : math.ceil(x2), 3] = 255
        return clipped[kept], sample.labels[kept]


def _colour(rng: np.random.Generator, hsv: tuple[float, float, float]) -> np.ndarray:
    """A turn of the hue and gains on saturation and value, as one matrix."""
    hue, saturation, value = rng.uniform(-1, 1, 3) * hsv
    turn = cv2.Rodrigues(np.full(3, 2 * np.pi * hue / np.sqrt(3)))[0]  # about the grey axis
    return (1 + value) * ((1 + saturation) * np.eye(3) - saturation * LUMA) @ turn


def _pad(windows: Sequence[_Window], rows: Sequence[int], batch: int) -> tuple[np.ndarray, np.ndarray]:
    """Gather the windows' boxes by the crop that they end up in, padded to one length."""
    counts = np.bincount(rows, [len(window.labels) for window in windows]).astype(int)
    boxes = np.tile(np.array([0, 0, 1, 1], np.float32), (batch, max(counts.max(), 1), 1))
    labels = np.full(boxes.shape[:2], -1, np.int64)
    filled = np.zeros(batch, int)
    for window, row in zip(windows, rows, strict=True):
        place = slice(filled[row], filled[row] + len(window.labels))
        boxes[row, place], labels[row, place] = window.boxes, window.labels
        filled[row] = place.stop
    return boxes, labels
