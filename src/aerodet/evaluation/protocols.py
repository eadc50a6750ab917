"""The scoring protocols. docs/evaluation.md states their rules."""

import contextlib
import io
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel

from aerodet import boxes as geometry
from aerodet.data.dataset import Sample
from aerodet.errors import UserError
from aerodet.inference.runtime import Detections

Protocol = Literal["coco500", "coco"]
SCORING_CONFIDENCE = 0.001
SIZES = ("small", "medium", "large")


class Score(BaseModel):
    """Figures run from 0 to 1. A class or a size without objects has None."""

    protocol: str
    images: int
    ap: float
    ap50: float
    ap75: float
    by_class: dict[str, float | None]
    ap50_by_class: dict[str, float | None]
    by_size: dict[str, float | None]


def score(
    samples: Sequence[Sample], predictions: Sequence[Detections], classes: Sequence[str], protocol: Protocol = "coco500"
) -> Score:
    """Score one `Detections` for each sample, whose labels index `classes`."""
    truths = [Detections(sample.boxes, np.ones(len(sample.boxes)), sample.labels) for sample in samples]
    if protocol == "coco":
        from pycocotools.coco import COCO
        from pycocotools.cocoeval import COCOeval

        name, cap = "coco", 100
    else:
        from hotcoco import COCO, COCOeval

        truths = [_outside(truth, sample.ignored) for truth, sample in zip(truths, samples, strict=True)]
        cap = max([500, *map(len, truths)])
        name = f"coco{cap}"
        predictions = [_outside(each, sample.ignored)[:cap] for each, sample in zip(predictions, samples, strict=True)]
    if not any(map(len, truths)):
        raise UserError("These images hold no objects to score against.")

    precision = _precision(COCO, COCOeval, _table(truths), _table(predictions), len(samples), len(classes), cap)
    return Score(
        protocol=name,
        images=len(samples),
        ap=_mean(precision[..., 0]) or 0.0,
        ap50=_mean(precision[0, ..., 0]) or 0.0,
        ap75=_mean(precision[5, ..., 0]) or 0.0,
        by_class={label: _mean(precision[:, :, index, 0]) for index, label in enumerate(classes)},
        ap50_by_class={label: _mean(precision[0, :, index, 0]) for index, label in enumerate(classes)},
        by_size={size: _mean(precision[..., index]) for index, size in enumerate(SIZES, 1)},
    )


def _outside(found: Detections, regions: np.ndarray) -> Detections:
    """Without the boxes that lie half or more in the regions."""
    if not len(regions):
        return found
    boxes = found.boxes.astype(np.float64)
    return found[2 * geometry.area_inside(boxes, regions) < geometry.areas(boxes)]


def _table(images: Sequence[Detections]) -> np.ndarray:
    """COCO's array of results: image, x, y, w, h, score, category."""
    return np.concatenate(
        [
            np.column_stack(
                [np.full(len(each), image), geometry.to_xywh(each.boxes.astype(np.float64)), each.scores, each.labels]
            )
            for image, each in enumerate(images)
        ]
    )


def _precision(
    coco: Any, evaluator: Any, truths: np.ndarray, found: np.ndarray, images: int, classes: int, cap: int
) -> np.ndarray:
    """Precision by IoU threshold, recall, class and size, from either library that has the COCO API."""
    if not len(found):  # pycocotools cannot load an empty list, so give it one box that matches nothing
        found = np.array([[0, -2e9, -2e9, 1, 1, 0, 0]])
    annotations = [
        {"id": id, "image_id": int(image), "category_id": int(label), "bbox": [x, y, w, h], "area": w * h, "iscrowd": 0}
        for id, (image, x, y, w, h, _, label) in enumerate(truths.tolist(), 1)
    ]
    with contextlib.redirect_stdout(io.StringIO()):
        labelled = coco()
        labelled.dataset = {
            "info": {},
            "images": [{"id": id, "width": 0, "height": 0} for id in range(images)],
            "categories": [{"id": id, "name": str(id)} for id in range(classes)],
            "annotations": annotations,
        }
        labelled.createIndex()
        evaluation = evaluator(labelled, labelled.loadRes(found), "bbox")
        evaluation.params.maxDets = [cap]
        evaluation.evaluate()
        evaluation.accumulate()
    return np.asarray(evaluation.eval["precision"])[..., 0]


def _mean(precision: np.ndarray) -> float | None:
    measured = precision[precision >= 0]  # -1 stands where there are no objects
    return float(measured.mean()) if measured.size else None
