"""A precision-recall curve, and the protocols' ways to turn it into one figure."""

from typing import NamedTuple

import numpy as np


class Curve(NamedTuple):
    recall: np.ndarray
    """At each hit, best first."""
    envelope: np.ndarray
    """The highest precision at that recall or a higher one."""
    last_precision: float
    """Over all detections."""

    def at(self, recalls: np.ndarray) -> np.ndarray:
        return np.append(self.envelope, 0)[np.searchsorted(self.recall, recalls)]


def exact_area(curve: Curve) -> float:
    return float(np.diff(curve.recall, prepend=0) @ curve.envelope)


def mean_of_101(curve: Curve) -> float:
    return float(curve.at(np.linspace(0, 1, 101)).mean())


def mean_of_11(curve: Curve) -> float:
    return float(curve.at(np.linspace(0, 1, 11)).mean())


def line_to_full_recall(curve: Curve) -> float:
    """YOLOv5's, which credits recall that was never reached."""
    return _trapezoids(curve, end=1)


def drop_after_last_recall(curve: Curve) -> float:
    """YOLOv7's."""
    return _trapezoids(curve, end=curve.recall.max(initial=0) + 0.01)


def _trapezoids(curve: Curve, end: float) -> float:
    recall = [0, *np.repeat(curve.recall, 2), end]
    precision = [*np.repeat(curve.envelope, 2), curve.last_precision, 0]
    points = np.linspace(0, 1, 101)
    return float(np.trapezoid(np.interp(points, recall, precision), points))
