"""Predicts on the val split once, with the model as it will be registered, and scores that under each protocol."""

import re
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from aerodet.data.dataset import Dataset, Sample
from aerodet.evaluation.predictions import from_parquet, predict_samples, to_parquet
from aerodet.evaluation.protocols import Score, score
from aerodet.inference.draw import draw, jpeg, sheet
from aerodet.inference.runtime import DEFAULT_CONFIDENCE, Detections, decode
from aerodet.platform.run import Activity, Run
from aerodet.steps.job import Job, Scores, step

PICTURED_IMAGES = 4


def evaluate(job_key: str) -> dict[str, float]:
    """Returns the headline figures, or nothing if training left no model."""
    job = Job.at(job_key)
    if not job.trained:
        return {}
    with step(job.run, f"Evaluating {job.detector}"):
        scores = job.get(Scores) or _evaluate(job)
        return _headline(scores.coco500) | _headline(scores.coco)


def _evaluate(job: Job) -> Scores:
    data, val = job.data, job.data.split("val")
    if (saved := job.store.read(job.predictions_key)) is None:
        found = predict_samples(job.model().predictor(), _with_progress(job.run, job.detector, val), data.classes)
        job.store.write(job.predictions_key, saved := to_parquet(val, list(found)))
    predictions = from_parquet(saved)
    scores = Scores(coco500=score(val, predictions, data.classes), coco=score(val, predictions, data.classes, "coco"))

    picture = _picture(data, predictions, job.detector)
    job.store.write(job.picture_key, picture)
    tracker = job.workspace.tracker
    tracker.log_metrics(job.tracked_id, _metrics(scores.coco500) | _metrics(scores.coco))
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "predictions.jpg").write_bytes(picture)
        Path(scratch, "scores.json").write_text(scores.model_dump_json(indent=2))
        tracker.client.log_artifacts(job.tracked_id, scratch)
    tracker.set_status(job.tracked_id, "FINISHED")

    job.put(scores)
    main = scores.coco500
    images = f"{len(val):,} {'generated ' * data.generated}val images"
    job.run.say(f"{job.detector}: AP {100 * main.ap:.1f}, AP50 {100 * main.ap50:.1f} ({main.protocol}, {images}).")
    return scores


def _with_progress(run: Run, detector: str, samples: Sequence[Sample]) -> Iterator[Sample]:
    started = told = time.monotonic()
    for count, sample in enumerate(samples, 1):
        yield sample
        if (now := time.monotonic()) > told + 2:
            told, done = now, count / len(samples)
            run.put(Activity(label=f"Evaluating {detector}", done=done, seconds_left=(now - started) * (1 / done - 1)))


def _picture(data: Dataset, predictions: Sequence[Detections], detector: str) -> bytes:
    val = data.split("val")
    caption = f"{detector} on {'generated data' if data.generated else 'val'}:"
    pictures = []
    for index in np.unique(np.linspace(0, len(val) - 1, PICTURED_IMAGES).round().astype(int)):
        confident = predictions[index][predictions[index].scores >= DEFAULT_CONFIDENCE]
        pictures.append(draw(decode(val[index].location.read()), confident, data.classes, caption))
    return jpeg(sheet(pictures))


def _headline(result: Score) -> dict[str, float]:
    return {f"{result.protocol}/{name}": getattr(result, name) for name in ("ap", "ap50", "ap75")}


def _metrics(result: Score) -> dict[str, float]:
    metrics = _headline(result)
    for group, values in {"ap_by_size": result.by_size, "ap_by_class": result.by_class}.items():
        for name, value in values.items():
            if value is not None:  # MLflow refuses most punctuation in a metric's name
                metrics[f"{result.protocol}/{group}/" + re.sub(r"[^\w -]", "_", name)] = value
    return metrics
