"""The protocol `coco`, which is pycocotools itself."""

import contextlib
import io
from collections.abc import Sequence

import numpy as np
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from aerodet import boxes as geometry
from aerodet.data.dataset import Kind, Sample
from aerodet.inference.runtime import Detections

_BEYOND_EVERY_SIZE = 1e11
"""As an area, it makes pycocotools excuse a box without taking it for a crowd."""


def coco_aps(samples: Sequence[Sample], predictions: Sequence[Detections], classes: int, cap: int = 100) -> np.ndarray:
    """By size (any, small, medium, large), IoU and class, with NaN where there are no objects."""
    annotations = []
    for image, sample in enumerate(samples):
        marks = sample.marks[sample.marks.kinds != Kind.REGION]
        rows = zip(_xywh(marks.boxes).tolist(), marks.labels.tolist(), marks.kinds.tolist(), strict=True)
        for box, label, kind in rows:
            area = _BEYOND_EVERY_SIZE if kind == Kind.DIFFICULT else box[2] * box[3]
            crowd = int(kind == Kind.CROWD)
            annotations.append({"image_id": image, "category_id": label, "bbox": box, "area": area, "iscrowd": crowd})
    tables = [
        np.column_stack([np.full(len(found), image), _xywh(found.boxes), found.scores, found.labels])
        for image, found in enumerate(predictions)
    ]
    if not any(map(len, tables)):  # it cannot load an empty list, so it gets one box that matches nothing
        tables = [np.array([[0, -2e9, -2e9, 1, 1, 0, 0]])]

    with contextlib.redirect_stdout(io.StringIO()):
        labelled = COCO()
        labelled.dataset = {
            "info": {},
            "images": [{"id": id} for id in range(len(samples))],
            "categories": [{"id": id} for id in range(classes)],
            "annotations": [annotation | {"id": id} for id, annotation in enumerate(annotations, 1)],
        }
        labelled.createIndex()
        evaluation = COCOeval(labelled, labelled.loadRes(np.concatenate(tables)), "bbox")
        evaluation.params.maxDets = [cap]
        evaluation.evaluate()
        evaluation.accumulate()
    aps = evaluation.eval["precision"][..., 0].mean(1).transpose(2, 0, 1)
    return np.where(aps < 0, np.nan, aps)


def _xywh(boxes: np.ndarray) -> np.ndarray:
    return geometry.to_xywh(boxes.astype(np.float64))
