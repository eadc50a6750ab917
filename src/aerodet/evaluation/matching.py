"""A split's detections set against its labels under one protocol's rules."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from aerodet import boxes as geometry
from aerodet.data.dataset import Kind, Marks, Sample
from aerodet.errors import UserError
from aerodet.evaluation.curves import Curve
from aerodet.evaluation.matcher import Pairs, by_preference, match, nearest_only, overlaps
from aerodet.evaluation.rules import RULES, Deletion, Rules
from aerodet.inference.runtime import Detections

Size = tuple[float, float]
"""The least and the most area."""
ANY_SIZE: Size = (0, np.inf)
CONFIDENCES = np.arange(1, 1000) / 1000


class Tally(NamedTuple):
    """At IoU 0.5, for each class and each of `CONFIDENCES`."""

    hits: np.ndarray
    false_alarms: np.ndarray
    objects: np.ndarray

    def pooled(self) -> "Tally":
        return Tally(*(counts.sum(0, keepdims=True) for counts in self))

    def at_best_f1(self) -> tuple[float, float, float]:
        """The highest confidence at which the classes' mean F1 is best, and their mean precision and recall there."""
        hits, false_alarms, objects = (counts[self.objects[:, 0] > 0] for counts in self)
        f1 = (2 * hits / (hits + false_alarms + objects)).mean(0)
        best = len(f1) - 1 - f1[::-1].argmax()
        precision, recall = hits / (hits + false_alarms).clip(min=1), hits / objects
        return float(CONFIDENCES[best]), float(precision[:, best].mean()), float(recall[:, best].mean())


class Matching:
    """Holds what is scored as two flat tables: `truths`, and `found` by class and then best first."""

    def __init__(
        self,
        samples: Sequence[Sample],
        predictions: Sequence[Detections],
        classes: int,
        rules: Rules = RULES["coco500"],
    ) -> None:
        self.rules = rules
        self.images = len(samples)
        self.classes = 1 if rules.one_class else classes

        truths = [sample.marks[sample.marks.kinds != Kind.REGION] for sample in samples]
        truths = [each[_kept(each.boxes, s, rules.delete_truths)] for each, s in zip(truths, samples, strict=True)]
        self.truths = Marks.join(truths)
        self.truth_image = np.repeat(np.arange(self.images), list(map(len, truths)))
        objects = np.bincount(self.truth_image[self.truths.kinds == Kind.OBJECT])
        if not objects.any():
            raise UserError("These images hold no objects to score against.")
        self.cap = max(rules.cap or 0, int(objects.max())) if rules.cap_grows else rules.cap

        found = [each[_kept(each.boxes, s, rules.delete_found)] for each, s in zip(predictions, samples, strict=True)]
        found = [each[: self.cap] for each in found]
        table = Detections.join(found)
        if rules.one_class:
            table.labels[:] = self.truths.labels[:] = 0
        order = np.lexsort((-table.scores, table.labels))
        self.found = table[order]
        self.found_image = np.repeat(np.arange(self.images), list(map(len, found)))[order]
        self.found_rank = np.concatenate([np.arange(len(each)) for each in found])[order]
        """Its place among its image's detections."""

        self._class_starts = np.searchsorted(self.found.labels, np.arange(self.classes + 1))
        self._found_areas, self._truth_areas = (geometry.areas(self._boxes(each)) for each in (self.found, self.truths))
        self._pairs = self.overlaps(0.5)
        self._choices: dict[Size, Pairs] = {}
        self._matches: dict[tuple[float, Size], Pairs] = {}

    def _boxes(self, table: Detections | Marks) -> np.ndarray:
        return table.boxes + np.array([0, 0, 1, 1], np.float64) * self.rules.as_voc

    def overlaps(self, least: float, rows: np.ndarray | None = None, any_class: bool = False) -> Pairs:
        """Of all detections, or of those in `rows`."""
        chosen = np.arange(len(self.found)) if rows is None else rows
        labelled = 0 if any_class else 1
        pairs = overlaps(
            self._boxes(self.found)[chosen],
            (self.found_image * self.classes + labelled * self.found.labels)[chosen],
            self._boxes(self.truths),
            self.truth_image * self.classes + labelled * self.truths.labels,
            self.truths.kinds == Kind.CROWD,
            least,
        )
        return pairs._replace(found=chosen[pairs.found])

    def counts(self, size: Size = ANY_SIZE) -> np.ndarray:
        """Which truths are there to be found. A detection that takes any other is neither a hit nor a false alarm."""
        return (self.truths.kinds == Kind.OBJECT) & _within(self._truth_areas, size)

    def matches(self, iou: float, size: Size = ANY_SIZE) -> Pairs:
        if size not in self._choices:
            voc = self.rules.as_voc
            self._choices[size] = nearest_only(self._pairs) if voc else by_preference(self._pairs, ~self.counts(size))
        if (iou, size) not in self._matches:
            pairs, kinds = self._choices[size], self.truths.kinds
            if self.rules.as_voc:
                self._matches[iou, size] = match(pairs.where(pairs.iou > iou), kinds != Kind.OBJECT)
            else:
                self._matches[iou, size] = match(pairs.where(pairs.iou >= iou), kinds == Kind.CROWD)
        return self._matches[iou, size]

    def hits(self, iou: float) -> Pairs:
        matches = self.matches(iou)
        return matches.where(self.counts()[matches.truth])

    def objects(self) -> np.ndarray:
        """How many each class has."""
        return np.bincount(self.truths.labels[self.counts()], minlength=self.classes)

    def curves(
        self, ious: Sequence[float], size: Size = ANY_SIZE, weights: np.ndarray | None = None
    ) -> list[list[Curve | None]]:
        """For each IoU and class; None where a class has no objects. `weights` says how often each image counts."""
        weights = np.ones(self.images) if weights is None else weights
        counts, found_weights = self.counts(size), weights[self.found_image]
        objects = np.bincount(self.truths.labels, counts * weights[self.truth_image], self.classes)
        # Only matches change the recall, so false alarms are counted between them and never listed.
        if_unmatched = found_weights * _within(self._found_areas, size)
        alarms_before = np.append(0, if_unmatched.cumsum())

        def curve(label: int, found: np.ndarray, counted: np.ndarray) -> Curve:
            start, stop = self._class_starts[label : label + 2]
            gains = found_weights[found] * counted
            spared = np.append(0, if_unmatched[found].cumsum())
            alarms = (alarms_before[found] - alarms_before[start] - spared[:-1])[gains > 0]
            hits, all_alarms = gains.cumsum()[gains > 0], alarms_before[stop] - alarms_before[start] - spared[-1]
            envelope = np.maximum.accumulate((hits / (hits + alarms))[::-1])[::-1]
            return Curve(hits / objects[label], envelope, hits[-1] / (hits[-1] + all_alarms) if len(hits) else 0)

        result = []
        for matches in (self.matches(iou, size) for iou in ious):
            ends = np.searchsorted(matches.found, self._class_starts[1:-1])
            parts = enumerate(zip(np.split(matches.found, ends), np.split(counts[matches.truth], ends), strict=True))
            result.append([curve(label, *part) if objects[label] else None for label, part in parts])
        return result

    def aps(self, ious: Sequence[float], size: Size = ANY_SIZE, weights: np.ndarray | None = None) -> np.ndarray:
        """(IoUs, classes), with NaN for a class without objects."""
        rows = self.curves(ious, size, weights)
        return np.array([[self.rules.integrate(curve) if curve else np.nan for curve in row] for row in rows])

    def tally(self) -> Tally:
        def at_least(rows: np.ndarray | slice) -> np.ndarray:
            bins = len(CONFIDENCES) + 1
            cells = self.found.labels[rows] * bins + np.searchsorted(CONFIDENCES, self.found.scores[rows], "right")
            histogram = np.bincount(cells, minlength=self.classes * bins).reshape(-1, bins)
            return histogram[:, :0:-1].cumsum(1)[:, ::-1]

        unmatched = at_least(slice(None)) - at_least(self.matches(0.5).found)
        return Tally(at_least(self.hits(0.5).found), unmatched, self.objects()[:, None])


def _kept(boxes: np.ndarray, sample: Sample, delete: Deletion | None) -> np.ndarray | slice:
    if delete is None or not len(regions := sample.ignored):
        return slice(None)
    return ~delete(boxes.astype(np.float64), regions.astype(np.float64), sample)


def _within(areas: np.ndarray, size: Size) -> np.ndarray:
    return (areas >= size[0]) & (areas <= size[1])
