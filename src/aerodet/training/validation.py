"""Validation during training, shared among the workers."""

from collections.abc import Sequence

from aerodet.config.plan import Plan
from aerodet.data.dataset import Dataset, Sample
from aerodet.errors import AerodetError
from aerodet.evaluation.predictions import predict_samples
from aerodet.evaluation.protocols import DEFAULT_PROTOCOL, Score, score
from aerodet.inference.draw import spread
from aerodet.inference.pytorch import torch_engine
from aerodet.inference.runtime import Detections, Predictor
from aerodet.nn.detector import Detector
from aerodet.training.team import Team


def watched_images(data: Dataset) -> list[Sample]:
    """The val images behind the learning curve: few enough to cost about a twentieth of an epoch."""
    val = data.split("val")
    count = min(len(val), max(8, len(data.split("train")) // 8))
    watched = [val[index] for index in spread(len(val), count)]
    return watched if any(len(sample.boxes) for sample in watched) else val


def validate(model: Detector, plan: Plan, samples: Sequence[Sample], team: Team, protocol: str | None = None) -> Score:
    """Shares are uneven rather than padded, so each image counts once. Every worker gets the score, or the error."""
    predictor = Predictor.of(torch_engine(model, plan.detector.train.precision), plan.predictor_settings())
    own: list[Detections] | AerodetError
    try:
        own = list(predict_samples(predictor, samples[team.rank :: team.size], plan.classes))
    except AerodetError as error:
        own = error
    shares = []
    for share in team.gather(own):
        if isinstance(share, AerodetError):
            raise share
        shares.append(share)
    predictions = [shares[index % team.size][index // team.size] for index in range(len(samples))]
    return score(samples, predictions, plan.classes, protocol or DEFAULT_PROTOCOL)
