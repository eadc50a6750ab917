"""What is found in an image."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import cv2
import numpy as np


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
