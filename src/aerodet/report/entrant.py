"""One model's, or one tool's, part in a report."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from aerodet.data.dataset import Sample
from aerodet.evaluation.diagnosis import Diagnosis, best_confidence
from aerodet.evaluation.matching import Matching
from aerodet.evaluation.protocols import Score
from aerodet.inference.folder import ModelFolder
from aerodet.inference.runtime import Detections


@dataclass(frozen=True)
class Entrant:
    name: str
    samples: Sequence[Sample]
    classes: Sequence[str]
    predictions: Sequence[Detections]
    scores: Sequence[Score]
    """The first is the one to rank by."""
    model: ModelFolder | None = None
    seconds_an_image: float | None = None
    test_scores: Sequence[Score] = ()

    @cached_property
    def diagnosis(self) -> Diagnosis:
        matching = Matching(self.samples, self.predictions, len(self.classes))
        return Diagnosis.of(matching, best_confidence(matching))
