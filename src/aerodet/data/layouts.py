"""Which images fill a training window, and where."""

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import numpy as np

from aerodet.config.schema import Training
from aerodet.data.cache import ImageCache


class Tile(NamedTuple):
    image: int
    x: int
    y: int
    """Of the image's top-left corner, in the window."""
    cell: tuple[float, float, float, float] = (-np.inf, -np.inf, np.inf, np.inf)
    """The part of the window that the image may fill."""


class Crops:
    """One image a window, usually placed so that it shows a chosen object."""

    def __init__(self, cache: ImageCache, settings: Training) -> None:
        self.cache = cache
        self.focus = settings.focus
        counts = np.array([len(sample.labels) for sample in cache.samples])
        labels = np.concatenate([sample.labels for sample in cache.samples])
        self.first_objects = counts.cumsum() - counts
        self.image_of = np.repeat(np.arange(len(counts)), counts)
        # Rare classes are favoured, and a crowded image is drawn hardly more often than another: scenes teach more.
        self.odds = np.cumsum(np.bincount(labels)[labels] ** -0.5 * counts[self.image_of] ** -0.9)

    def tiles(self, rng: np.random.Generator, side: int) -> Iterator[Tile]:
        if rng.random() < self.focus:
            chosen = np.searchsorted(self.odds, rng.random() * self.odds[-1])
            image = int(self.image_of[chosen])
            box = self.cache.samples[image].boxes[chosen - self.first_objects[image]] * self.cache.scale(image)
            corner = box[2:] - side + rng.random(2) * (side - (box[2:] - box[:2]))
        else:
            image = int(rng.integers(len(self.cache)))
            corner = rng.random(2) * np.subtract(self.cache.sizes[image], side)
        slack = np.subtract(self.cache.sizes[image], side)
        # A window stays inside its image, and an image that is too small for that lies anywhere in the window.
        x, y = np.where(slack >= 0, corner.clip(0, slack), rng.random(2) * slack).round().astype(int).tolist()
        yield Tile(image, -x, -y)


class Mosaics:
    """Four images that meet at a point, or eight around a ninth."""

    def __init__(self, cache: ImageCache, settings: Training) -> None:
        self.cache = cache
        self.settings = settings

    def tiles(self, rng: np.random.Generator, side: int) -> Iterator[Tile]:
        count = 3 if rng.random() < self.settings.nine_tiles else 2
        images = rng.integers(len(self.cache), size=(count, count))
        shift = rng.uniform(-0.5, 0.5, 2) + rng.uniform(-1, 1, 2) * self.settings.translate
        centre = side / 2 + shift * self.settings.crop
        half = np.divide(self.cache.sizes[images[1, 1]], 2)
        seams = np.array([centre] if count == 2 else [centre - half, centre + half]).round()
        xs, ys = np.pad(seams, [(1, 1), (0, 0)], constant_values=[(-np.inf, np.inf), (0, 0)]).T
        for row, column in product(range(count), repeat=2):
            width, height = self.cache.sizes[images[row, column]]
            x = xs[column] if column else xs[1] - width
            y = ys[row] if row else ys[1] - height
            yield Tile(int(images[row, column]), int(x), int(y), (xs[column], ys[row], xs[column + 1], ys[row + 1]))
