"""From an image to boxes in that image's pixels: decoding, resizing, tiling, NMS and the way back.

This file is the only copy of that logic. Every model folder carries it verbatim, so that a model predicts
without aerodet installed; it therefore needs only NumPy and OpenCV, and ONNX Runtime to run a folder's graph.
"""

import json
import math
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise, product
from pathlib import Path
from typing import Any, NamedTuple, Self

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
MOST_PIXELS = 500_000_000
LEAST_TILE = 1536
TILE_MARGIN = 128
SEAM_WIDTH = 32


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

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        return cls(*(np.concatenate([getattr(part, name) for part in parts]) for name in ("boxes", "scores", "labels")))

    def records(self, classes: list[str]) -> list[dict[str, Any]]:
        rows = zip(self.boxes.tolist(), self.scores.tolist(), self.labels.tolist(), strict=True)
        return [
            {"x1": x1, "y1": y1, "x2": x2, "y2": y2, "score": score, "label": label, "class_name": classes[label]}
            for (x1, y1, x2, y2), score, label in rows
        ]


def decode(data: bytes) -> np.ndarray:
    """RGB bytes (h, w, 3), turned upright as the file's EXIF orientation says."""
    flags = cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH
    image = cv2.imdecode(np.frombuffer(data, np.uint8), flags) if data else None
    if image is None:
        raise ImageError("it is not a readable JPEG, PNG, TIFF, WebP or BMP image")
    image = image if image.dtype == np.uint8 else _to_bytes(image)
    return cv2.cvtColor(image, cv2.COLOR_GRAY2RGB) if image.ndim == 2 else cv2.cvtColor(image, cv2.COLOR_BGR2RGB, image)


def _to_bytes(image: np.ndarray) -> np.ndarray:
    """Thermal and satellite sensors fill a narrow part of their 16 bits, which is stretched or it would be flat."""
    if image.dtype == np.uint16 and np.ptp(image) >= 2**14:
        return cv2.convertScaleAbs(image, alpha=1 / 257)
    return cv2.normalize(np.nan_to_num(image, posinf=0, neginf=0), np.empty(0), 0, 255, cv2.NORM_MINMAX, cv2.CV_8U)


def fitted_size(width: int, height: int, long_side: float) -> tuple[int, int]:
    scale = long_side / max(width, height)
    return max(1, round(width * scale)), max(1, round(height * scale))


def resize(image: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    # Bilinear sampling skips pixels below half size, and small objects with them, so halve first.
    while image.shape[1] > 2 * size[0] and image.shape[0] > 2 * size[1]:
        image = cv2.resize(image, (-(-image.shape[1] // 2), -(-image.shape[0] // 2)), interpolation=cv2.INTER_LINEAR)
    return cv2.resize(image, size, interpolation=cv2.INTER_LINEAR)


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


@dataclass(frozen=True)
class Sizing:
    """The size at which a model sees an image."""

    image_size: int
    """An image is resized to this long side."""
    large_side: int
    large_scale: float
    """Unless it is longer than `large_side`. Then it is resized by this factor, and seen in tiles."""

    def of(self, width: int, height: int) -> tuple[int, int]:
        side = max(width, height)
        return fitted_size(width, height, side * self.large_scale if side > self.large_side else self.image_size)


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


def pad(image: np.ndarray) -> np.ndarray:
    bottom, right = (-side % SIDE_MULTIPLE for side in image.shape[:2])
    return cv2.copyMakeBorder(image, 0, bottom, 0, right, cv2.BORDER_CONSTANT, value=(PADDING_GREY,) * 3)


@dataclass(frozen=True)
class Predictor:
    network: Network
    classes: list[str]
    sizing: Sizing
    nms_iou: float
    max_detections: int
    """In each tile."""
    confidence: float = DEFAULT_CONFIDENCE

    @classmethod
    def of(cls, network: Network, settings: dict[str, Any]) -> Self:
        settings = settings | {"sizing": Sizing(**settings["sizing"])}
        return cls(network, **settings)

    @classmethod
    def from_folder(cls, folder: Path, network: Network | None = None) -> Self:
        card = json.loads((folder / CARD_FILE).read_bytes())
        return cls.of(network or onnx_network(folder / GRAPH_FILE), card["predictor"])

    def __call__(self, image: bytes | np.ndarray, confidence: float | None = None) -> Detections:
        """Detect objects in an image file's bytes, or in RGB bytes (h, w, 3)."""
        confidence = self.confidence if confidence is None else confidence
        if not 0 <= confidence <= 1:
            raise ValueError(f"confidence runs from 0 to 1, not {confidence}")
        if not isinstance(image, np.ndarray):
            image = decode(image)
        elif image.dtype != np.uint8 or image.shape[2:] != (3,) or not image.size:
            raise ImageError(f"an array must be RGB uint8 of shape (h, w, 3), not {image.dtype} {image.shape}")
        original = image.shape[1], image.shape[0]
        size = self.sizing.of(*original)
        found = self._tiles(resize(image, size), confidence)
        limits = np.array(original * 2, np.float32)
        corners = (found.boxes * (limits / np.array(size * 2, np.float32))).clip(0, limits)
        return Detections(corners, found.scores, found.labels)

    def _tiles(self, image: np.ndarray, confidence: float) -> Detections:
        """An object belongs to the tile that holds its centre. Near a seam both tiles report it, and NMS decides."""
        side = max(self.sizing.image_size, LEAST_TILE)
        inland, on_seams = [], []
        for rows, columns in product(spans(image.shape[0], side), spans(image.shape[1], side)):
            found = self._tile(image[rows.start : rows.stop, columns.start : columns.stop], confidence)
            found.boxes[:] += (columns.start, rows.start) * 2
            centres = (found.boxes[:, :2] + found.boxes[:, 2:]) / 2
            depth = np.minimum(centres - (columns.low, rows.low), (columns.high, rows.high) - centres).min(1)
            inland.append(found[depth > SEAM_WIDTH])
            on_seams.append(found[(depth <= SEAM_WIDTH) & (depth >= -SEAM_WIDTH / 2)])
        return best_first(Detections.join([*inland, suppress(Detections.join(on_seams), self.nms_iou)]))

    def _tile(self, image: np.ndarray, confidence: float) -> Detections:
        boxes, scores = self.network(pad(image)[None])
        found = self._candidates(boxes[0], scores[0], confidence)
        corners = found.boxes.clip(0, np.array(image.shape[1::-1] * 2, np.float32))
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
