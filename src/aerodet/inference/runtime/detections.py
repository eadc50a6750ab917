"""What is found in an image."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import cv2
import numpy as np

VOTER_IOU = 0.5
VOTER_SHARE = 1 / 3
"""Of a kept box's score, that a candidate needs to vote on it."""
FULL_SUPPORT = 3


@dataclass(frozen=True)
class Detections:
    """One image's objects, best first."""

    boxes: np.ndarray
    """(n, 4): x1, y1, x2, y2 in the original image's pixels."""
    scores: np.ndarray
    labels: np.ndarray
    """Indices into the model's classes."""

    def __len__(self) -> int:
        return len(self.scores)

    def __getitem__(self, rows: Any) -> Self:
        return type(self)(self.boxes[rows], self.scores[rows], self.labels[rows])

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        return cls(*(np.concatenate([getattr(part, name) for part in parts]) for name in ("boxes", "scores", "labels")))

    def records(self, classes: list[str]) -> list[dict[str, Any]]:
        rows = zip(self.boxes.tolist(), self.scores.tolist(), self.labels.tolist(), strict=True)
        return [
            {"x1": x1, "y1": y1, "x2": x2, "y2": y2, "score": score, "label": label, "class_name": classes[label]}
            for (x1, y1, x2, y2), score, label in rows
        ]


def best_first(found: Detections) -> Detections:
    return found[np.argsort(-found.scores, kind="stable")]


def suppress(candidates: Detections, iou: float) -> Detections:
    """Greedy NMS within each class."""
    boxes = candidates.boxes.astype(np.float64)
    boxes[:, 2:] -= boxes[:, :2]
    kept = [np.empty(0, np.int64)]
    for label in np.unique(candidates.labels):
        rows = np.flatnonzero(candidates.labels == label)
        survivors = cv2.dnn.NMSBoxes(boxes[rows], candidates.scores[rows], 0, iou)  # type: ignore[arg-type]
        kept.append(rows[np.asarray(survivors, np.int64)])
    return best_first(candidates[np.concatenate(kept)])


def vote(kept: Detections, candidates: Detections) -> Detections:
    """Each kept box becomes the mean of the candidates that agree with it, and loses score if they are few.

    Neighbouring cells err differently, so together they place an object better, and rarely share a false alarm.
    """
    box, voter = _near(kept, candidates)
    own, theirs = kept.boxes.T.take(box, 1).T, candidates.boxes.T.take(voter, 1).T  # each side lies in one piece
    shared = area(common(own, theirs))
    iou, share = shared / (area(own) + area(theirs) - shared), candidates.scores[voter] / kept.scores[box]
    weights = (iou > VOTER_IOU) * (share >= VOTER_SHARE) * (share <= 1) * share * iou**2
    support = np.bincount(box, weights, len(kept))
    sums = np.stack([np.bincount(box, weights * side, len(kept)) for side in theirs.T], axis=1)
    scores = kept.scores * np.sqrt(np.minimum(support / FULL_SUPPORT, 1), dtype=np.float32)
    return best_first(Detections(sums / support[:, None], scores, kept.labels))


def _near(kept: Detections, candidates: Detections) -> tuple[np.ndarray, np.ndarray]:
    """Pairs of one class, where the candidate's centre lies in the box's columns, as it must for an IoU over 0.5."""
    apart = 2 * float(candidates.boxes.max(initial=0))  # lays the classes side by side
    centres = candidates.boxes[:, ::2].mean(1) + apart * candidates.labels
    order = np.argsort(centres, kind="stable")
    first, last = (np.searchsorted(centres[order], side + apart * kept.labels) for side in kept.boxes.T[::2])
    counts = last - first
    places = np.arange(counts.sum()) + np.repeat(last - counts.cumsum(), counts)
    return np.repeat(np.arange(len(kept)), counts), order[places]


def common(boxes: np.ndarray, others: np.ndarray) -> np.ndarray:
    return np.hstack([np.maximum(boxes[:, :2], others[..., :2]), np.minimum(boxes[:, 2:], others[..., 2:])])


def area(boxes: np.ndarray) -> np.ndarray:
    return (boxes[:, 2] - boxes[:, 0]).clip(min=0) * (boxes[:, 3] - boxes[:, 1]).clip(min=0)
