"""Chooses the size at which a model sees images."""

import numpy as np

from aerodet import boxes as geometry
from aerodet.config.schema import DetectorConfig
from aerodet.data.dataset import Dataset
from aerodet.inference.runtime import SIDE_MULTIPLE, Sizing

SURVEY_TILE = 1024
"""As DOTA's papers cut."""
PHOTO_SIDE = 4096
"""An image up to this size is never tiled only because the training images were smaller."""
SURVEY_SIDE = 3000
FAINT_PIXELS = 10


def whole_side(pixels: float) -> int:
    return max(2, round(pixels / SIDE_MULTIPLE)) * SIDE_MULTIPLE


def choose_sizing(config: DetectorConfig, data: Dataset, object_pixels: float, affordable: float) -> Sizing:
    """Shows the median object at `object_pixels`, but no larger than the originals or than the device can afford."""
    if config.image_scale or data.format == "dota":
        tile = config.image_size or SURVEY_TILE
        return Sizing(tile, 0, config.image_scale or tile / SURVEY_TILE)

    samples = data.split("train")
    sides = np.array([max(sample.width, sample.height) for sample in samples])
    objects = np.sqrt(np.concatenate([geometry.areas(sample.boxes) for sample in samples]))
    their_sides = np.repeat(sides, [len(sample.labels) for sample in samples])
    shares, usual = objects / their_sides, float(np.median(sides))
    size = config.image_size or whole_side(min(max(320, object_pixels / np.median(shares)), usual, affordable, 4096))

    # Where shrinking very large images would blur their objects away, all keep one scale.
    large = their_sides > SURVEY_SIDE
    if not config.image_size and large.mean() >= 0.1 and size * np.median(shares[large]) < FAINT_PIXELS:
        return Sizing(SURVEY_TILE, 0, round(min(1, object_pixels / float(np.median(objects))), 3))
    return Sizing(size, int(max(PHOTO_SIDE, 3 * usual)), size / usual)
