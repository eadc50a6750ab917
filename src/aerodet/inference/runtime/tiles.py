"""Cuts a large image into tiles, and joins what is found in them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise, product
from typing import NamedTuple

import numpy as np

from .detections import Detections, area, best_first, common, suppress
from .images import SIDE_MULTIPLE, fitted_size

LEAST_TILE = 1536
TILE_MARGIN = 128
SEAM_WIDTH = 32
CUT_WITHIN = 8
"""A box this near to a tile's inner edge goes on beyond it."""


@dataclass(frozen=True)
class Sizing:
    """The size at which a model sees an image."""

    image_size: int
    """An image is resized to this long side."""
    large_side: int
    large_scale: float
    """Unless it is longer than `large_side`. Then it is resized by this factor, and seen in tiles."""

    def of(self, width: int, height: int) -> tuple[int, int]:
        return fitted_size(width, height, self.long_side(max(width, height)))

    def long_side(self, original: int) -> float:
        return original * self.large_scale if original > self.large_side else self.image_size

    def tiles(self, size: tuple[int, int]) -> list["Tile"]:
        """Of an image that has been resized to `size`."""
        columns, rows = (spans(length, max(self.image_size, LEAST_TILE)) for length in size)
        return [
            Tile(np.array([x.start, y.start, x.stop, y.stop]), np.array([x.low, y.low, x.high, y.high]))
            for y, x in product(rows, columns)
        ]


class Tile(NamedTuple):
    """Both as corners."""

    view: np.ndarray
    own: np.ndarray
    """The part for whose objects it answers."""


class Span(NamedTuple):
    """A tile's extent along one axis, and the part of it for whose objects it answers."""

    start: int
    stop: int
    low: float
    high: float


def spans(length: int, tile: int) -> list[Span]:
    """As few equal tiles as cover `length` with a margin on each side of a seam. They start on the network's grid."""
    count = 1 if length <= tile else math.ceil((length - 2 * TILE_MARGIN) / (tile - 2 * TILE_MARGIN))
    step = math.ceil((length - 2 * TILE_MARGIN) / count / SIDE_MULTIPLE) * SIDE_MULTIPLE
    seams = [-math.inf, *(number * step + TILE_MARGIN for number in range(1, count)), math.inf]
    return [
        Span(int(max(0, low - TILE_MARGIN)), int(min(length, high + TILE_MARGIN)), low, high)
        for low, high in pairwise(seams)
    ]


def stitch(tiles: Sequence[Tile], found: Sequence[Detections], iou: float) -> Detections:
    """An object belongs to the tile that holds its centre. Near a seam both tiles report it, and NMS decides."""
    inland, on_seams, large, sources = [], [], [], []
    for tile, each in zip(tiles, found, strict=True):
        centres = (each.boxes[:, :2] + each.boxes[:, 2:]) / 2
        depth = np.minimum(centres - tile.own[:2], tile.own[2:] - centres).min(1)
        kept, is_large = depth >= -SEAM_WIDTH / 2, (each.boxes[:, 2:] - each.boxes[:, :2]).max(1) > TILE_MARGIN
        inland.append(each[~is_large & (depth > SEAM_WIDTH)])
        on_seams.append(each[~is_large & kept & (depth <= SEAM_WIDTH)])
        large.append(each[is_large & kept])
        sources += [tile] * len(large[-1])
    on_seams.append(_mended(Detections.join(large), sources))
    return best_first(Detections.join([*inland, suppress(Detections.join(on_seams), iou)]))


def _mended(found: Detections, sources: Sequence[Tile]) -> Detections:
    """An object larger than the overlap is seen in parts. Parts that agree where their tiles overlap become one box."""
    boxes, scores, alive = found.boxes.copy(), found.scores.copy(), np.ones(len(found), bool)
    views = np.array([tile.view for tile in sources]).reshape(-1, 4)
    inner = np.isfinite([tile.own for tile in sources]).reshape(-1, 4)
    cut = (inner & (np.abs(boxes - views) < CUT_WITHIN)).any(1)
    for part in np.flatnonzero(cut)[np.argsort(-scores[cut], kind="stable")]:
        while alive[part]:
            both = common(views, views[part])
            own, theirs = common(both, boxes[part]), common(both, boxes)
            shared = area(common(own, theirs))
            agreement = shared / np.maximum(area(own) + area(theirs) - shared, 1)
            # Only a tile that sees something more can add to it.
            agreement *= alive & (found.labels == found.labels[part]) & (both != views).any(1)
            if agreement[other := agreement.argmax()] < 0.5:
                break
            scores[[part, other]] = scores[[part, other]].max()
            if cut[other]:
                boxes[part], views[part] = _around(boxes[[part, other]]), _around(views[[part, other]])
            alive[other if cut[other] else part] = False
    return Detections(boxes, scores, found.labels)[alive]


def _around(boxes: np.ndarray) -> np.ndarray:
    return np.concatenate([boxes[:, :2].min(0), boxes[:, 2:].max(0)])
