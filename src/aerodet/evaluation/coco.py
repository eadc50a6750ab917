"""The protocol `coco`, which is pycocotools itself."""

import contextlib
import io
import os
from collections.abc import Sequence
from functools import partial

import numpy as np
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from aerodet import boxes as geometry
from aerodet.data.dataset import Kind, Sample
from aerodet.forks import forked
from aerodet.inference.runtime import Detections

CAP = 100
"""On an image's detections of one class."""
_BEYOND_EVERY_SIZE = 1e11
"""As an area, it makes pycocotools excuse a box without taking it for a crowd."""


def coco_aps(samples: Sequence[Sample], predictions: Sequence[Detections], classes: int) -> np.ndarray:
    """By size (any, small, medium, large), IoU and class, with NaN where there are no objects."""
    # Its matching is a loop in Python, and takes longer than predicting. No class depends on another.
    with forked(min(classes, len(os.sched_getaffinity(0))), partial(_of_class, samples, predictions)) as start:
        aps = np.stack([each.result() for each in list(map(start, range(classes)))], axis=-1)
    return np.where(aps < 0, np.nan, aps)


def _of_class(samples: Sequence[Sample], predictions: Sequence[Detections], label: int) -> np.ndarray:
    annotations = []
    for image, sample in enumerate(samples):
        marks = sample.marks[(sample.marks.kinds != Kind.REGION) & (sample.marks.labels == label)]
        for box, kind in zip(_xywh(marks.boxes).tolist(), marks.kinds.tolist(), strict=True):
            area = _BEYOND_EVERY_SIZE if kind == Kind.DIFFICULT else box[2] * box[3]
            crowd = int(kind == Kind.CROWD)
            annotations.append({"image_id": image, "category_id": label, "bbox": box, "area": area, "iscrowd": crowd})
    tables = [
        np.column_stack([np.full(len(found), image), _xywh(found.boxes), found.scores, found.labels])
        for image, found in enumerate(each[each.labels == label] for each in predictions)
    ]
    if not any(map(len, tables)):  # it cannot load an empty list, so it gets one box that matches nothing
        tables = [np.array([[0, -2e9, -2e9, 1, 1, 0, label]])]

    with contextlib.redirect_stdout(io.StringIO()):
        labelled = COCO()
        labelled.dataset = {
            "info": {},
            "images": [{"id": id} for id in range(len(samples))],
            "categories": [{"id": label}],
            "annotations": [annotation | {"id": id} for id, annotation in enumerate(annotations, 1)],
        }
        labelled.createIndex()
        evaluation = COCOeval(labelled, labelled.loadRes(np.concatenate(tables)), "bbox")
        evaluation.params.maxDets = [CAP]
        evaluation.evaluate()
        evaluation.accumulate()
    return evaluation.eval["precision"][:, :, 0, :, 0].mean(1).T


def _xywh(boxes: np.ndarray) -> np.ndarray:
    return geometry.to_xywh(boxes.astype(np.float64))
