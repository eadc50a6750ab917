"""From an image to boxes in that image's pixels: decoding, resizing, NMS and the way back.

This file is the only copy of that logic. Every model folder carries it verbatim, so that a model predicts
without aerodet installed; it therefore needs only NumPy and OpenCV, and ONNX Runtime to run a folder's graph.
"""

import json
import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import cv2
import numpy as np

Network = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]
"""From RGB bytes (batch, h, w, 3) to corners (batch, n, 4) and scores (batch, n, classes)."""

CARD_FILE = "model.json"
GRAPH_FILE = "model.onnx"
DEFAULT_CONFIDENCE = 0.25
PADDING_GREY = 114
SIDE_MULTIPLE = 32
CANDIDATES_PER_DETECTION = 10


class ImageError(ValueError):
    """The bytes are not an image that can be read."""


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

    def records(self, classes: list[str]) -> list[dict[str, Any]]:
        rows = zip(self.boxes.tolist(), self.scores.tolist(), self.labels.tolist(), strict=True)
        return [
            {"x1": x1, "y1": y1, "x2": x2, "y2": y2, "score": score, "label": label, "class_name": classes[label]}
            for (x1, y1, x2, y2), score, label in rows
        ]


def decode(data: bytes) -> np.ndarray:
    """RGB bytes (h, w, 3), turned upright as the file's EXIF orientation says."""
    image = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR_RGB) if data else None
    if image is None:
        raise ImageError("it is not a readable JPEG, PNG, TIFF, WebP or BMP image")
    return image


def fitted_size(width: int, height: int, long_side: int) -> tuple[int, int]:
    scale = long_side / max(width, height)
    return max(1, round(width * scale)), max(1, round(height * scale))


def resize(image: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    # Bilinear sampling skips pixels below half size, and small objects with them, so halve first.
    while image.shape[1] > 2 * size[0] and image.shape[0] > 2 * size[1]:
        image = cv2.resize(image, (-(-image.shape[1] // 2), -(-image.shape[0] // 2)), interpolation=cv2.INTER_LINEAR)
    return cv2.resize(image, size, interpolation=cv2.INTER_LINEAR)


def suppress(candidates: Detections, iou: float) -> Detections:
    """Greedy NMS within each class."""
    boxes = candidates.boxes.astype(np.float64)
    boxes[:, 2:] -= boxes[:, :2]
    kept = [np.empty(0, np.int64)]
    for label in np.unique(candidates.labels):
        rows = np.flatnonzero(candidates.labels == label)
        survivors = cv2.dnn.NMSBoxes(boxes[rows], candidates.scores[rows], 0, iou)  # type: ignore[arg-type]
        kept.append(rows[np.asarray(survivors, np.int64)])
    rows = np.concatenate(kept)
    return candidates[rows[np.argsort(-candidates.scores[rows], kind="stable")]]


@dataclass(frozen=True)
class Predictor:
    network: Network
    classes: list[str]
    image_size: int
    nms_iou: float
    max_detections: int

    @classmethod
    def from_folder(cls, folder: Path, network: Network | None = None) -> Self:
        card = json.loads((folder / CARD_FILE).read_bytes())
        return cls(network or onnx_network(folder / GRAPH_FILE), **card["predictor"])

    def __call__(self, image: bytes | np.ndarray, confidence: float = DEFAULT_CONFIDENCE) -> Detections:
        """Detect objects in an image file's bytes, or in RGB bytes (h, w, 3)."""
        if not 0 <= confidence <= 1:
            raise ValueError(f"confidence runs from 0 to 1, not {confidence}")
        if not isinstance(image, np.ndarray):
            image = decode(image)
        elif image.dtype != np.uint8 or image.shape[2:] != (3,) or not image.size:
            raise ImageError(f"an array must be RGB uint8 of shape (h, w, 3), not {image.dtype} {image.shape}")
        original = image.shape[1], image.shape[0]
        size = fitted_size(*original, self.image_size)
        right, bottom = (-side % SIDE_MULTIPLE for side in size)
        padded = cv2.copyMakeBorder(
            resize(image, size), 0, bottom, 0, right, cv2.BORDER_CONSTANT, value=(PADDING_GREY,) * 3
        )
        boxes, scores = self.network(padded[None])

        found = self._candidates(boxes[0], scores[0], confidence)
        limits = np.array(original * 2, np.float32)
        corners = (found.boxes * (limits / np.array(size * 2, np.float32))).clip(0, limits)
        visible = (corners[:, 2:] > corners[:, :2]).all(1)
        return suppress(Detections(corners, found.scores, found.labels)[visible], self.nms_iou)[: self.max_detections]

    def _candidates(self, boxes: np.ndarray, scores: np.ndarray, confidence: float) -> Detections:
        """The best pairs of a box and a class. A box may come with several classes."""
        flat = scores.ravel()
        best = np.flatnonzero(flat >= confidence)
        most = CANDIDATES_PER_DETECTION * self.max_detections
        if len(best) > most:
            best = np.sort(best[np.argpartition(flat[best], -most)[-most:]])
        rows, labels = np.divmod(best, scores.shape[1])
        return Detections(boxes[rows], flat[best], labels)


def onnx_network(graph: Path) -> Network:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # it reports home from the moment that it is loaded
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.add_session_config_entry("session.set_denormal_as_zero", "1")
    # Idle threads would otherwise spin, and take the cores from decoding and NMS.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    session = onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
    return lambda pixels: tuple(session.run(None, {"pixels": pixels}))
