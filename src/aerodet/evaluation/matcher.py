"""The one matcher behind every protocol. It works on all images and classes at once."""

from typing import NamedTuple

import numpy as np

from aerodet import boxes as geometry

_COLUMNS = 2**22
"""Sort keys tell this many columns of pixels apart. Boxes beyond them are still compared, only with more others."""


class Pairs(NamedTuple):
    """Detections and labelled boxes that overlap, as indices."""

    found: np.ndarray
    truth: np.ndarray
    iou: np.ndarray

    def where(self, rows: np.ndarray) -> "Pairs":
        return Pairs(self.found[rows], self.truth[rows], self.iou[rows])


def overlaps(
    found: np.ndarray, found_groups: np.ndarray, truths: np.ndarray, groups: np.ndarray, crowd: np.ndarray, least: float
) -> Pairs:
    """The pairs within a group whose IoU is at least `least`. For a crowd, it is the share of the detection in it."""
    # At this IoU a box's centre lies within `reach` of the detection's, so few pairs need to be tried.
    centres = (found[:, 0] + found[:, 2]) / 2
    reach = (found[:, 2] - found[:, 0]) * max(0.5, (1 - least) / (2 * least)) + 1
    keys = _key(2 * groups + crowd, (truths[:, 0] + truths[:, 2]) / 2)
    order = np.argsort(keys)
    ranges = [(2 * found_groups, centres - reach, centres + reach)]
    if crowd.any():
        ranges.append((2 * found_groups + 1, -np.inf, np.inf))

    rows, columns = [], []
    for group, left, right in ranges:
        first = np.searchsorted(keys[order], _key(group, left))
        counts = (np.searchsorted(keys[order], _key(group, right), "right") - first).clip(min=0)
        rows.append(np.repeat(np.arange(len(found)), counts))
        columns.append(order[np.arange(counts.sum()) + np.repeat(first + counts - counts.cumsum(), counts)])
    row, column = np.concatenate(rows), np.concatenate(columns)

    def shared(axis: int) -> np.ndarray:
        low = np.maximum(found[:, axis][row], truths[:, axis][column])
        return np.minimum(found[:, axis + 2][row], truths[:, axis + 2][column]) - low

    height = shared(1)
    row, column, height = (each[height > 0] for each in (row, column, height))
    inner, area = shared(0).clip(min=0) * height, geometry.areas(found)[row]
    union = np.where(crowd[column], area, area + geometry.areas(truths)[column] - inner)
    iou = inner / union.clip(min=1e-12)
    return Pairs(row, column, iou).where(iou >= least)


def _key(group: np.ndarray, x: np.ndarray | float) -> np.ndarray:
    return group * _COLUMNS + np.clip(x, 0, _COLUMNS - 1).astype(np.int64)


def by_preference(pairs: Pairs, excused: np.ndarray) -> Pairs:
    """As COCO: a box that counts before one that is excused, then the higher IoU, then the later box."""
    return pairs.where(np.lexsort((-pairs.truth, -pairs.iou, excused[pairs.truth], pairs.found)))


def nearest_only(pairs: Pairs) -> Pairs:
    """As Pascal VOC: a detection has no second choice if the box of highest IoU is taken."""
    pairs = pairs.where(np.lexsort((pairs.truth, -pairs.iou, pairs.found)))
    return pairs.where(_firsts(pairs.found))


def match(pairs: Pairs, reusable: np.ndarray) -> Pairs:
    """Each detection in turn takes its first pair whose box is free or reusable. Pairs come sorted by detection.

    A pair that is the first of both its detection and its box is certain, so whole rounds of them settle at once.
    """
    taken = np.zeros(len(pairs.found), bool)
    left = np.arange(len(taken))
    while len(left):
        found, truth = pairs.found[left], pairs.truth[left]
        earliest = np.full(len(reusable), len(taken))
        np.minimum.at(earliest, truth, left)
        certain = _firsts(found) & ((earliest[truth] == left) | reusable[truth])
        taken[left[certain]] = True
        settled, used = np.zeros(found[-1] + 1, bool), np.zeros(len(reusable), bool)
        settled[found[certain]] = used[truth[certain]] = True
        left = left[~settled[found] & (reusable | ~used)[truth]]
    return pairs.where(taken)


def _firsts(values: np.ndarray) -> np.ndarray:
    return np.diff(values, prepend=-1) != 0
