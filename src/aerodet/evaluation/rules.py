"""What sets the protocols apart. docs/evaluation.md states the same in words."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from aerodet import boxes as geometry
from aerodet.data.dataset import Sample
from aerodet.evaluation import curves

TEN_IOUS = tuple(np.linspace(0.5, 0.95, 10).tolist())

type Deletion = Callable[[np.ndarray, np.ndarray, Sample], np.ndarray]
"""From boxes, at least one ignored region, and their image, to which of the boxes are not scored."""


def _half_inside(boxes: np.ndarray, regions: np.ndarray, _: Sample) -> np.ndarray:
    return 2 * geometry.area_inside(boxes, regions) >= geometry.areas(boxes)


def _half_inside_in_whole_pixels(boxes: np.ndarray, regions: np.ndarray, sample: Sample) -> np.ndarray:
    """VisDrone's toolkit counts pixels from 1, and its regions hold the rows and columns at both ends."""
    image = (0, 0, sample.width, sample.height)
    regions, boxes = (np.floor(geometry.to_xywh(each) + 0.5).clip(min=1) for each in (regions, boxes))
    boxes[:, :2] = boxes[:, :2].clip(max=image[2:])
    mask = geometry.clip(geometry.from_xywh(regions) - (1, 1, 0, 0), image)
    return 2 * geometry.area_inside(geometry.from_xywh(boxes), mask) >= boxes[:, 2] * boxes[:, 3]


def _strictly_inside_one(boxes: np.ndarray, regions: np.ndarray, _: Sample) -> np.ndarray:
    inside = (boxes[:, None, :2] > regions[:, :2]) & (boxes[:, None, 2:] < regions[:, 2:])
    return np.any(np.all(inside, axis=2), axis=1)


@dataclass(frozen=True)
class Rules:
    integrate: Callable[[curves.Curve], float]
    ious: tuple[float, ...] = TEN_IOUS
    """AP is the mean over these."""
    delete_found: Deletion | None = None
    delete_truths: Deletion | None = None
    cap: int | None = None
    """On an image's detections, of all classes together."""
    cap_grows: bool = False
    one_class: bool = False
    as_voc: bool = False
    """Boxes are a pixel larger, IoU must exceed the threshold, and a detection can only take its nearest box."""
    weigh_by_images: bool = False
    recall_caps: tuple[int, ...] = ()
    at_best_f1: bool = False
    """Whether it also gives precision and recall."""


RULES = {
    "coco500": Rules(
        curves.mean_of_101, delete_found=_half_inside, delete_truths=_half_inside, cap=500, cap_grows=True
    ),
    "visdrone": Rules(
        curves.exact_area,
        delete_found=_half_inside_in_whole_pixels,
        delete_truths=_half_inside_in_whole_pixels,
        cap=500,
        weigh_by_images=True,
        recall_caps=(1, 10, 100, 500),
    ),
    "uavdt": Rules(curves.exact_area, ious=(0.7,), delete_found=_strictly_inside_one, one_class=True),
    "dota": Rules(curves.mean_of_11, ious=(0.5,), delete_found=_half_inside, delete_truths=_half_inside, as_voc=True),
    "yolov5": Rules(curves.line_to_full_recall, at_best_f1=True),
    "yolov7": Rules(curves.drop_after_last_recall, at_best_f1=True),
}
