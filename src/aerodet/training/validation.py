"""Validation during training, shared among the workers."""

from collections.abc import Sequence

from aerodet.config.plan import Plan
from aerodet.data.dataset import Dataset, Sample
from aerodet.evaluation.protocols import SCORING_CONFIDENCE, Score, score
from aerodet.inference.draw import spread
from aerodet.inference.pytorch import torch_network
from aerodet.inference.runtime import Predictor
from aerodet.nn.detector import Detector
from aerodet.training.team import Team


def watched_images(data: Dataset) -> list[Sample]:
    """The val images behind the learning curve: few enough to cost about a twentieth of an epoch."""
    val = data.split("val")
    count = min(len(val), max(8, len(data.split("train")) // 8))
    watched = [val[index] for index in spread(len(val), count)]
    return watched if any(len(sample.boxes) for sample in watched) else val


def validate(model: Detector, plan: Plan, samples: Sequence[Sample], team: Team) -> Score:
    """Shares are uneven rather than padded, so each image counts once. Every worker gets the score."""
    predictor = Predictor.of(torch_network(model, plan.detector.train.precision), plan.predictor_settings())
    own = [predictor(sample.location.read(), SCORING_CONFIDENCE) for sample in samples[team.rank :: team.size]]
    shares = team.gather(own)
    predictions = [shares[index % team.size][index // team.size] for index in range(len(samples))]
    return score(samples, predictions, plan.classes)
