"""One model's, or one tool's, part in a report."""

import statistics
import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from aerodet.data.dataset import Sample
from aerodet.evaluation.diagnosis import Diagnosis, best_confidence
from aerodet.evaluation.matching import Matching
from aerodet.evaluation.protocols import Score
from aerodet.inference.folder import ModelFolder
from aerodet.inference.runtime import Detections

TIMED_IMAGES = 5
TIMING_SECONDS = 1.0


@dataclass(frozen=True)
class Entrant:
    name: str
    samples: Sequence[Sample]
    classes: Sequence[str]
    predictions: Sequence[Detections]
    scores: Sequence[Score]
    """The first is the one to rank by."""
    model: ModelFolder | None = None
    test_scores: Sequence[Score] = ()

    @cached_property
    def diagnosis(self) -> Diagnosis:
        matching = Matching(self.samples, self.predictions, len(self.classes))
        return Diagnosis.of(matching, best_confidence(matching))

    @cached_property
    def seconds_an_image(self) -> float | None:
        """From a file's bytes to boxes, on this machine, for the image of median size."""
        if self.model is None:
            return None
        sample = sorted(self.samples, key=lambda each: each.width * each.height)[len(self.samples) // 2]
        predictor, image = self.model.predictor(), sample.location.read()
        times: list[float] = []
        while len(times) < 2 or (len(times) <= TIMED_IMAGES and sum(times) < TIMING_SECONDS):
            began = time.perf_counter()
            predictor(image, self.diagnosis.confidence)
            times.append(time.perf_counter() - began)
        return statistics.median(times[1:])
