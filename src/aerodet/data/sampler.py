"""Cuts training crops out of the cache, and zooms, flips, colours and blends them.

A crop depends only on the seed, its number and the share of the budget that is spent. The position in the data is
therefore one integer, and a batch is the same whatever the number of workers.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
import torch

from aerodet import boxes as geometry
from aerodet.config.schema import Training
from aerodet.data.batch import Batch
from aerodet.data.cache import ImageCache
from aerodet.data.layouts import Crops, Mosaics, Tile
from aerodet.inference.runtime import PADDING_GREY

MIN_VISIBLE = 0.3
"""A box cut down to less than this share becomes an ignored region."""
MIN_SIDE = 1.0
ZOOMING_SHARE = 0.9
"""Of the budget, over which the zoom grows to its full value."""
LUMA = np.array([0.299, 0.587, 0.114])


class _Marks(NamedTuple):
    boxes: np.ndarray
    labels: np.ndarray
    regions: np.ndarray


class Sampler:
    def __init__(self, cache: ImageCache, settings: Training, image_size: int) -> None:
        self.cache = cache
        self.settings = settings
        self.layout = Crops(cache, settings) if settings.layout == "crop" else Mosaics(cache, settings)
        # Zoomed far out, a crop shows grey around a window of two images a side.
        self.widest = max(2 * image_size, settings.crop)

    def batch(self, numbers: Sequence[int], progress: float = 1) -> Batch:
        """Early in a training it zooms out, so that the same pixels hold more objects to learn from."""
        zoom = float(np.interp(progress, (0, ZOOMING_SHARE), (self.settings.first_zoom, 1)))
        crops, marks = zip(*(self._blended(number, zoom) for number in numbers), strict=True)
        pixels = np.stack(crops)
        ignored = np.zeros(pixels.shape[:3], np.uint8)
        boxes = np.tile(np.array([0, 0, 1, 1], np.float32), (len(marks), max(1, *(len(m.boxes) for m in marks)), 1))
        labels = np.full(boxes.shape[:2], -1, np.int64)
        for row, own in enumerate(marks):
            boxes[row, : len(own.boxes)], labels[row, : len(own.boxes)] = own.boxes, own.labels
            for x1, y1, x2, y2 in own.regions.clip(0).tolist():
                ignored[row, int(y1) : math.ceil(y2), int(x1) : math.ceil(x2)] = 1
        return Batch(*map(torch.from_numpy, (pixels, boxes, labels, ignored)))

    def _blended(self, number: int, zoom: float) -> tuple[np.ndarray, _Marks]:
        rng = np.random.default_rng([self.settings.seed, number])
        pixels, marks = self._crop(rng, zoom)
        if rng.random() >= self.settings.mixup:
            return pixels, marks
        (other, others_marks), share = self._crop(rng, zoom), rng.beta(8, 8)
        return cv2.addWeighted(pixels, 1 - share, other, share, 0), _joined([marks, others_marks])

    def _crop(self, rng: np.random.Generator, zoom: float) -> tuple[np.ndarray, _Marks]:
        crop = self.settings.crop
        seen = round(crop / (zoom * rng.uniform(*self.settings.scale)))  # the crop's side, in cached pixels
        side = min(seen, self.widest)
        window = np.full((side, side, 3), PADDING_GREY, np.uint8)
        boxes, labels, regions = _joined([self._paste(window, tile) for tile in self.layout.tiles(rng, side)])

        size = max(1, round(crop * side / seen))
        before, after = (crop - size) // 2, (crop - size + 1) // 2
        pixels = cv2.resize(window, (size, size), interpolation=cv2.INTER_LINEAR)
        if after:
            pixels = np.pad(pixels, [(before, after), (before, after), (0, 0)], constant_values=PADDING_GREY)
        boxes, regions = (corners * (size / side) + before for corners in (boxes, regions))
        if rng.random() < self.settings.flip:
            pixels = cv2.flip(pixels, 1)
            for corners in (boxes, regions):
                corners[:, [0, 2]] = crop - corners[:, [2, 0]]
        large_enough = (geometry.sizes(boxes) >= MIN_SIDE).all(1)
        marks = _Marks(boxes[large_enough], labels[large_enough], regions)
        return cv2.transform(pixels, _colour(rng, self.settings.hsv)), marks

    def _paste(self, window: np.ndarray, tile: Tile) -> _Marks:
        """Copy a tile in, and return what is marked on it in the window's pixels."""
        (width, height), sample = self.cache.sizes[tile.image], self.cache.samples[tile.image]
        extent = np.array([[tile.x, tile.y, tile.x + width, tile.y + height]])
        whole = (0, 0, len(window), len(window))
        left, top, right, bottom = shown = geometry.clip(geometry.clip(extent, tile.cell), whole)[0].astype(int)
        if left == right or top == bottom:
            return _Marks(sample.boxes[:0], sample.labels[:0], sample.boxes[:0])
        self.cache.read_into(window[top:bottom, left:right], tile.image, left - tile.x, top - tile.y)

        scale, corner = self.cache.scale(tile.image), (tile.x, tile.y) * 2
        boxes = geometry.clip(sample.boxes * scale + corner, extent[0])
        clipped = geometry.clip(boxes, shown)
        kept = geometry.areas(clipped) >= MIN_VISIBLE * geometry.areas(boxes)
        regions = np.concatenate([geometry.clip(sample.masked * scale + corner, shown), clipped[~kept]])
        return _Marks(clipped[kept], sample.labels[kept], regions[geometry.areas(regions) > 0])


def _joined(parts: Sequence[_Marks]) -> _Marks:
    return _Marks(*map(np.concatenate, zip(*parts, strict=True)))


def _colour(rng: np.random.Generator, hsv: tuple[float, float, float]) -> np.ndarray:
    """A turn of the hue and gains on saturation and value, as one matrix."""
    hue, saturation, value = rng.uniform(-1, 1, 3) * hsv
    turn = cv2.Rodrigues(np.full(3, 2 * np.pi * hue / np.sqrt(3)))[0]  # about the grey axis
    return (1 + value) * ((1 + saturation) * np.eye(3) - saturation * LUMA) @ turn
