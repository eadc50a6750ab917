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
from aerodet.steps.common import PICTURE_FILE, PREDICTIONS_FILE, Scores, load_data, load_model, step_of

PICTURED_IMAGES = 4


def evaluate(run_id: str, data_key: str, detector: str, model: str) -> dict[str, float]:
    """Returns the headline figures, or nothing if training left no model."""
    if not model:
        return {}
    with step_of(run_id, f"Evaluating {detector}") as run:
        scores = run.detector(detector).get(Scores) or _evaluate(run, load_data(run, data_key), detector)
        return _headline(scores.coco500) | _headline(scores.coco)


def _evaluate(run: Run, data: Dataset, detector: str) -> Scores:
    folder, val = run.detector(detector), data.split("val")
    key = f"{folder.key}/{PREDICTIONS_FILE}"
    if (saved := run.store.read(key)) is None:
        found = predict_samples(load_model(folder).predictor(), _with_progress(run, detector, val), data.classes)
        run.store.write(key, saved := to_parquet(val, list(found)))
    predictions = from_parquet(saved)
    scores = Scores(coco500=score(val, predictions, data.classes), coco=score(val, predictions, data.classes, "coco"))

    picture = _picture(data, predictions, detector)
    run.store.write(f"{folder.key}/{PICTURE_FILE}", picture)
    tracker = run.workspace.tracker
    tracked_id = tracker.child(run.id, detector)
    tracker.log_metrics(tracked_id, _metrics(scores.coco500) | _metrics(scores.coco))
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, PICTURE_FILE).write_bytes(picture)
        Path(scratch, "scores.json").write_text(scores.model_dump_json(indent=2))
        tracker.client.log_artifacts(tracked_id, scratch)
    tracker.set_status(tracked_id, "FINISHED")

    folder.put(scores)
    main = scores.coco500
    images = f"{len(val):,} {'generated ' * data.generated}val images"
    run.say(f"{detector}: AP {100 * main.ap:.1f}, AP50 {100 * main.ap50:.1f} ({main.protocol}, {images}).")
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
