"""Scores as the flat metrics that MLflow and Kubeflow show."""

from collections.abc import Sequence

from aerodet.evaluation.protocols import Score
from aerodet.platform.tracking import metric_name


def headline(scores: Sequence[Score], prefix: str = "") -> dict[str, float]:
    return {f"{prefix}{score.protocol}/{name}": value for score in scores for name, value in score.figures().items()}


def metrics(scores: Sequence[Score], prefix: str = "") -> dict[str, float]:
    return headline(scores, prefix) | {
        f"{prefix}{score.protocol}/{group}/{metric_name(name)}": value
        for score in scores
        for group, values in {"ap_by_size": score.by_size, "ap_by_class": score.by_class}.items()
        for name, value in values.items()
        if value is not None
    }
