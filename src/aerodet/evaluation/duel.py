"""Whether one model is really better than another on the same images."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from aerodet.data.dataset import Sample
from aerodet.data.splits import neighbours
from aerodet.evaluation.matching import Matching
from aerodet.inference.runtime import Detections

RESAMPLES = 200
FEWEST_GROUPS = 10


class Duel(NamedTuple):
    """In coco500's AP."""

    challenger: float
    holder: float
    low: float
    high: float
    """The 95% interval of the challenger's lead."""
    images: int
    groups: int


def duel(
    samples: Sequence[Sample], challenger: Sequence[Detections], holder: Sequence[Detections], classes: int
) -> Duel:
    """A paired bootstrap. Neighbouring frames are drawn together, since they are not independent evidence."""
    names, group = np.unique(neighbours(samples)[1], return_inverse=True)
    if len(names) < FEWEST_GROUPS:
        group = np.arange(len(samples))
    groups = int(group.max()) + 1
    sides = [Matching(samples, predictions, classes) for predictions in (challenger, holder)]

    def aps(weights: np.ndarray | None = None) -> tuple[float, float]:
        own, theirs = (float(np.nanmean(side.aps(side.rules.ious, weights=weights))) for side in sides)
        return own, theirs

    draws = np.random.default_rng(0).multinomial(groups, np.full(groups, 1 / groups), RESAMPLES)[:, group]
    with_objects = sides[0].truth_image[sides[0].counts()]
    leads = [np.subtract(*aps(weights)) for weights in draws if weights[with_objects].any()]
    low, high = np.quantile(leads, [0.025, 0.975]).tolist()
    return Duel(*aps(), low, high, len(samples), groups)
