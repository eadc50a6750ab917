"""Anchors fitted to the objects' sizes."""

import numpy as np

ANCHOR_RATIO = 4.0
"""An anchor serves the boxes whose width and height are both within this factor of its own."""
MOST_BOXES = 50_000
ROUNDS = 50


def fit_anchors(sizes: np.ndarray, levels: int, per_level: int = 3) -> list[list[tuple[float, float]]]:
    """Cluster widths and heights (n, 2), and give the smallest clusters to the finest level.

    It is k-means on logarithms, since an anchor matches by ratio, started from quantiles so that it needs no seed.
    """
    count = levels * per_level
    points = np.log(sizes.clip(min=2))
    points = points[np.argsort(points.sum(1), kind="stable")]
    points = points[np.linspace(0, len(points) - 1, np.clip(len(points), count, MOST_BOXES)).round().astype(int)]
    centres = np.array([group.mean(0) for group in np.array_split(points, count)])
    for _ in range(ROUNDS):
        nearest = (np.square(centres).sum(1) - 2 * points @ centres.T).argmin(1)
        for cluster in np.unique(nearest):
            centres[cluster] = points[nearest == cluster].mean(0)
    anchors = np.exp(centres[np.argsort(centres.sum(1))]).astype(float).round(1).reshape(levels, per_level, 2)
    return [[(width, height) for width, height in level] for level in anchors.tolist()]


def covers(anchors: list[list[tuple[float, float]]], sizes: np.ndarray) -> bool:
    """Whether 98% of the boxes have an anchor that can be assigned to them."""
    ratios = np.abs(np.log(sizes[:, None] / np.reshape(anchors, (-1, 2))))
    return bool((ratios.max(2).min(1) < np.log(ANCHOR_RATIO)).mean() >= 0.98)
