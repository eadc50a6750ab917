"""Scores under a named protocol."""

from collections.abc import Sequence

import numpy as np
from pydantic import BaseModel

from aerodet import boxes as geometry
from aerodet.data.dataset import Dataset, Kind, Sample
from aerodet.errors import UserError
from aerodet.evaluation.matching import Matching
from aerodet.evaluation.rules import RULES
from aerodet.inference.runtime import Detections

DEFAULT_PROTOCOL = "coco500"
PROTOCOLS = (*RULES, "coco")
SCORING_CONFIDENCE = 0.001


class Score(BaseModel):
    """Figures run from 0 to 1. A class or a size without objects has None, as has a figure that a protocol lacks."""

    protocol: str
    images: int
    ap: float
    ap50: float
    ap75: float
    ar1: float | None = None
    ar10: float | None = None
    ar100: float | None = None
    ar500: float | None = None
    precision: float | None = None
    recall: float | None = None
    by_class: dict[str, float | None]
    ap50_by_class: dict[str, float | None]
    by_size: dict[str, float | None]

    def __str__(self) -> str:
        return f"AP {100 * self.ap:.1f}, AP50 {100 * self.ap50:.1f} ({self.protocol})"

    def figures(self) -> dict[str, float]:
        """Those that stand for all classes and sizes."""
        return {name: value for name, value in self if isinstance(value, float)}


def check_protocol(name: str) -> None:
    if name not in PROTOCOLS:
        raise UserError(f"There is no protocol {name!r}; choose from {', '.join(PROTOCOLS)}.")


def usual_protocols(data: Dataset) -> list[str]:
    """The default, and the data's own if it has one."""
    return [DEFAULT_PROTOCOL, *[data.format] * (data.format in PROTOCOLS)]


def score(
    samples: Sequence[Sample],
    predictions: Sequence[Detections],
    classes: Sequence[str],
    protocol: str = DEFAULT_PROTOCOL,
) -> Score:
    """Score one `Detections` for each sample, whose labels index `classes`."""
    check_protocol(protocol)
    if protocol == "coco":
        return _by_pycocotools(samples, predictions, classes)

    rules = RULES[protocol]
    matching = Matching(samples, predictions, len(classes), rules)
    weights = np.ones(matching.classes)
    if rules.weigh_by_images:
        cells = np.unique(matching.truth_image * matching.classes + matching.truths.labels)
        weights = np.bincount(cells % matching.classes, minlength=matching.classes).astype(np.float64)

    more = {f"ar{cap}": _mean(_recalls(matching, cap), weights) for cap in rules.recall_caps}
    if rules.at_best_f1:
        _, more["precision"], more["recall"] = matching.tally().at_best_f1()
    return _summary(
        f"coco{matching.cap}" if rules.cap_grows else protocol,
        len(samples),
        ["all"] if rules.one_class else classes,
        weights,
        matching.aps(rules.ious),
        matching.aps([0.5])[0],
        matching.aps([0.75])[0],
        by_size=[matching.aps(rules.ious, size) for size in geometry.SIZES.values()],
    ).model_copy(update=more)


def _recalls(matching: Matching, cap: int) -> np.ndarray:
    """By IoU and class, from each image's best `cap` detections."""
    hits = (matching.hits(iou).found for iou in matching.rules.ious)
    labels = (matching.found.labels[found[matching.found_rank[found] < cap]] for found in hits)
    objects = matching.objects()
    return np.array([np.bincount(each, minlength=len(objects)) for each in labels]) / np.where(objects, objects, np.nan)


def _by_pycocotools(samples: Sequence[Sample], predictions: Sequence[Detections], classes: Sequence[str]) -> Score:
    from aerodet.evaluation.coco import coco_aps

    if not any((sample.marks.kinds == Kind.OBJECT).any() for sample in samples):
        raise UserError("These images hold no objects to score against.")
    aps, *by_size = coco_aps(samples, predictions, len(classes))
    return _summary("coco", len(samples), classes, np.ones(len(classes)), aps, aps[0], aps[5], by_size=by_size)


def _summary(
    protocol: str,
    images: int,
    classes: Sequence[str],
    weights: np.ndarray,
    aps: np.ndarray,
    ap50s: np.ndarray,
    ap75s: np.ndarray,
    by_size: Sequence[np.ndarray],
) -> Score:
    def by_class(values: np.ndarray) -> dict[str, float | None]:
        return {name: None if np.isnan(value) else value for name, value in zip(classes, values.tolist(), strict=True)}

    return Score(
        protocol=protocol,
        images=images,
        ap=_mean(aps, weights) or 0.0,
        ap50=_mean(ap50s, weights) or 0.0,
        ap75=_mean(ap75s, weights) or 0.0,
        by_class=by_class(aps.mean(0)),
        ap50_by_class=by_class(ap50s),
        by_size={size: _mean(values, weights) for size, values in zip(geometry.SIZES, by_size, strict=True)},
    )


def _mean(values: np.ndarray, weights: np.ndarray) -> float | None:
    """Over the IoUs, and the classes that have objects."""
    by_class = np.atleast_2d(values).mean(0)
    present = ~np.isnan(by_class)
    return float(np.average(by_class[present], weights=weights[present])) if present.any() else None
