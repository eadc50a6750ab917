"""A model's predictions on a split: made once, saved, and scored from there."""

import statistics
import time
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from aerodet.data.dataset import Sample
from aerodet.errors import UserError
from aerodet.evaluation.protocols import SCORING_CONFIDENCE
from aerodet.inference.runtime import Detections, Predictor

TIMED_IMAGES = 5
TIMING_SECONDS = 1.0


def predict_samples(predictor: Predictor, samples: Iterable[Sample], classes: Sequence[str]) -> Iterator[Detections]:
    """Labels index `classes`, which are matched to the model's by name. The model's other classes are left out."""
    to_data = np.array([classes.index(name) if name in classes else -1 for name in predictor.classes])
    if (to_data < 0).all():
        raise UserError(
            f"The model's classes ({', '.join(predictor.classes)}) are not among the data's ({', '.join(classes)})."
        )
    for found in predictor.stream((sample.location.read() for sample in samples), SCORING_CONFIDENCE):
        labels = to_data[found.labels]
        yield Detections(found.boxes, found.scores, labels)[labels >= 0]


def seconds_an_image(predictor: Predictor, samples: Sequence[Sample], confidence: float | None = None) -> float:
    """From a file's bytes to boxes, on this machine, for the image of median size."""
    image = sorted(samples, key=lambda each: each.width * each.height)[len(samples) // 2].location.read()
    times: list[float] = []
    while len(times) < 2 or (len(times) <= TIMED_IMAGES and sum(times) < TIMING_SECONDS):
        began = time.perf_counter()
        predictor(image, confidence)
        times.append(time.perf_counter() - began)
    return statistics.median(times[1:])


def to_parquet(samples: Sequence[Sample], predictions: Sequence[Detections]) -> bytes:
    """One row for each image, in the samples' order."""
    table = pa.table(
        {
            "image": [sample.name for sample in samples],
            "boxes": [found.boxes.ravel() for found in predictions],
            "scores": [found.scores for found in predictions],
            "labels": [found.labels for found in predictions],
        }
    )
    file = pa.BufferOutputStream()
    pq.write_table(table, file)
    return file.getvalue().to_pybytes()


def from_parquet(content: bytes) -> list[Detections]:
    table = pq.read_table(pa.BufferReader(content))
    columns = (table[name].to_numpy() for name in ("boxes", "scores", "labels"))
    return [Detections(boxes.reshape(-1, 4), scores, labels) for boxes, scores, labels in zip(*columns, strict=True)]
