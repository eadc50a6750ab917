"""What a model gets wrong at one confidence: which classes it confuses, what kinds of error it makes, and where."""

from dataclasses import dataclass
from enum import IntEnum
from typing import Self

import numpy as np

from aerodet.evaluation.matcher import Pairs, by_preference, match
from aerodet.evaluation.matching import Matching
from aerodet.inference.runtime import DEFAULT_CONFIDENCE

HIT_IOU, NEAR_IOU = 0.5, 0.1


class Outcome(IntEnum):
    """Of a detection."""

    NOT_COUNTED = 0
    HIT = 1
    DUPLICATE = 2
    WRONG_CLASS = 3
    LOOSE_BOX = 4
    BACKGROUND = 5


def best_confidence(matching: Matching) -> float:
    """Where F1 over all classes together is highest."""
    confidence, _, recall = matching.tally().pooled().at_best_f1()
    return confidence if recall else DEFAULT_CONFIDENCE


@dataclass(frozen=True)
class Diagnosis:
    matching: Matching
    confidence: float
    outcomes: np.ndarray
    """For each of `matching.found`."""
    missed: np.ndarray
    """For each of `matching.truths`."""
    unseen: np.ndarray
    """Those of the missed that no detection comes near."""
    confusion: np.ndarray
    """Labelled classes by detected ones. The last row and column are the background."""

    @classmethod
    def of(cls, matching: Matching, confidence: float) -> Self:
        found, truths, counts = matching.found, matching.truths, matching.counts()
        confident = found.scores >= confidence
        near = matching.overlaps(NEAR_IOU, np.flatnonzero(confident), any_class=True)
        near = near.where(counts[near.truth])
        right, tight = found.labels[near.found] == truths.labels[near.truth], near.iou >= HIT_IOU
        hits = matching.hits(HIT_IOU)
        hits = hits.where(confident[hits.found])

        outcomes = np.where(confident, Outcome.BACKGROUND, Outcome.NOT_COUNTED)
        outcomes[near.found] = Outcome.LOOSE_BOX
        outcomes[near.found[tight & ~right]] = Outcome.WRONG_CLASS
        outcomes[near.found[tight & right]] = Outcome.DUPLICATE
        outcomes[matching.matches(HIT_IOU).found] = Outcome.NOT_COUNTED
        outcomes[hits.found] = Outcome.HIT
        missed = counts.copy()
        missed[hits.truth] = False
        unseen = missed.copy()
        unseen[near.truth] = False

        # What is left on both sides is matched again without regard to class.
        left = near.where(tight & missed[near.truth] & (outcomes[near.found] > Outcome.HIT))
        pairs = [hits, match(by_preference(left, ~counts), np.zeros(len(truths), bool))]
        return cls(matching, confidence, outcomes, missed, unseen, _confusion(matching, outcomes, pairs))

    def count(self, outcome: Outcome) -> int:
        return int((self.outcomes == outcome).sum())

    @property
    def precision(self) -> float:
        return self.count(Outcome.HIT) / max(1, int(np.count_nonzero(self.outcomes)))

    @property
    def recall(self) -> float:
        return self.count(Outcome.HIT) / int(self.matching.objects().sum())

    def errors_by_image(self) -> np.ndarray:
        """Misses and false alarms together."""
        images = [self.matching.truth_image[self.missed], self.matching.found_image[self.outcomes > Outcome.HIT]]
        return np.bincount(np.concatenate(images), minlength=self.matching.images)


def _confusion(matching: Matching, outcomes: np.ndarray, matches: list[Pairs]) -> np.ndarray:
    classes, found, truths = matching.classes, matching.found, matching.truths
    table = np.zeros((classes + 1, classes + 1), np.int64)
    for pairs in matches:
        np.add.at(table, (truths.labels[pairs.truth], found.labels[pairs.found]), 1)
    table[:-1, -1] = matching.objects() - table.sum(1)[:-1]
    table[-1, :-1] = np.bincount(found.labels[outcomes > 0], minlength=classes) - table.sum(0)[:-1]
    return table
