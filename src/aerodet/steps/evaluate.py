"""Predicts on val and test once, with the model as it will be registered, and scores that under each protocol."""

from collections.abc import Sequence

from aerodet.data.dataset import Dataset
from aerodet.evaluation.diagnosis import best_confidence
from aerodet.evaluation.matching import Matching
from aerodet.evaluation.predictions import from_parquet, predict_samples, seconds_an_image, to_parquet
from aerodet.evaluation.protocols import score, usual_protocols
from aerodet.inference.draw import SHEET_CELL_WIDTH, draw, jpeg, sheet, spread
from aerodet.inference.runtime import Detections, Predictor, decode
from aerodet.steps.job import Job, Scores, step, with_progress
from aerodet.steps.launch import launch
from aerodet.steps.metrics import headline, metrics

PICTURED_IMAGES = 4


def evaluate(job_key: str) -> dict[str, float]:
    """Returns the headline figures, or nothing if training left no model."""
    job = Job.at(job_key)
    if not job.trained:
        return {}
    with step(job.run, f"Evaluating {job.label}"):
        if not job.get(Scores):
            launch(run_evaluate, job)
        scores = job.require(Scores)
        return headline(scores.val) | headline(scores.test, "test/")


def run_evaluate(job_key: str) -> None:
    job = Job.at(job_key)
    data, val, predictor = job.data, job.data.split("val"), job.model().predictor()
    found, protocols = _predictions(job, predictor, "val"), usual_protocols(data)
    confidence = best_confidence(Matching(val, found, len(data.classes)))
    scores = Scores(
        val=[score(val, found, data.classes, protocol) for protocol in dict.fromkeys([*protocols, "coco"])],
        test=[],
        confidence=confidence,
        seconds_an_image=seconds_an_image(predictor, val, confidence),
    )
    if any(len(sample.labels) for sample in data.samples if sample.split == "test"):
        on_test = _predictions(job, predictor, "test")
        scores.test = [score(data.split("test"), on_test, data.classes, protocol) for protocol in protocols]

    picture = _picture(data, found, scores.confidence, job.label)
    job.store.write(job.picture_key, picture)
    tracker = job.workspace.tracker
    tracker.log_metrics(job.tracked_id, metrics(scores.val) | metrics(scores.test, "test/"))
    tracker.log_file(job.tracked_id, "predictions.jpg", picture)
    tracker.log_file(job.tracked_id, "scores.json", scores.model_dump_json(indent=2).encode())
    tracker.set_status(job.tracked_id, "FINISHED")

    job.put(scores)
    for split, results in {"val": scores.val[: len(protocols)], "test": scores.test}.items():
        if results:
            images = f"{results[0].images:,} {'generated ' * data.generated}{split} images"
            job.run.say(f"{job.label} on {images}: {'; '.join(map(str, results))}.")


def _predictions(job: Job, predictor: Predictor, split: str) -> list[Detections]:
    if (saved := job.store.read(job.predictions_key(split))) is None:
        samples = job.data.split(split)
        shown = with_progress(job.run, f"Evaluating {job.label}", samples)
        found = list(predict_samples(predictor, shown, job.data.classes))
        job.store.write(job.predictions_key(split), saved := to_parquet(samples, found))
    return from_parquet(saved)


def _picture(data: Dataset, predictions: Sequence[Detections], confidence: float, detector: str) -> bytes:
    val = data.split("val")
    caption = f"{detector} on {'generated data' if data.generated else 'val'}:"
    pictures = []
    for index in spread(len(val), PICTURED_IMAGES):
        confident = predictions[index][predictions[index].scores >= confidence]
        image = decode(val[index].location.read())
        pictures.append(draw(image, confident, data.classes, caption, side=SHEET_CELL_WIDTH))
    return jpeg(sheet(pictures))
