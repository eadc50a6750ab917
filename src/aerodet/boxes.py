"""Geometry of NumPy boxes. A box is (x1, y1, x2, y2) in pixels, and arrays of boxes have shape (n, 4)."""

import numpy as np

SIZES = {"small": (0, 32**2), "medium": (32**2, 96**2), "large": (96**2, np.inf)}
"""COCO's ranges of area."""


def sizes(boxes: np.ndarray) -> np.ndarray:
    """Widths and heights, (n, 2)."""
    return boxes[:, 2:] - boxes[:, :2]


def areas(boxes: np.ndarray) -> np.ndarray:
    return (boxes[:, 2] - boxes[:, 0]) * (boxes[:, 3] - boxes[:, 1])


def to_xywh(boxes: np.ndarray) -> np.ndarray:
    return np.hstack([boxes[:, :2], sizes(boxes)])


def from_xywh(boxes: np.ndarray) -> np.ndarray:
    return np.hstack([boxes[:, :2], boxes[:, :2] + boxes[:, 2:]])


def clip(boxes: np.ndarray, window: tuple[float, float, float, float]) -> np.ndarray:
    left, top, right, bottom = window
    return boxes.clip([left, top, left, top], [right, bottom, right, bottom])


def area_inside(boxes: np.ndarray, regions: np.ndarray) -> np.ndarray:
    """The exact area of each box that lies in the union of `regions`, which may overlap each other."""
    # The regions' edges cut the plane into cells, each wholly inside or wholly outside the union.
    spanned, overlap = [], []
    for axis in (0, 1):
        edges = np.unique(regions[:, [axis, axis + 2]]).astype(np.float64)
        low, high = edges[:-1], edges[1:]
        spanned.append(((regions[:, [axis]] <= low) & (high <= regions[:, [axis + 2]])).astype(np.float64))
        overlap.append((np.minimum(boxes[:, [axis + 2]], high) - np.maximum(boxes[:, [axis]], low)).clip(min=0))
    in_union = spanned[0].T @ spanned[1] > 0
    return (overlap[0] @ in_union * overlap[1]).sum(1)
