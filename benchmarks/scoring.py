"""Scoring 548 images with 500 detections each under coco500, beside pycocotools with the same cap.

The data's val images are repeated to that number, and the detections are generated from their labels.
"""

import argparse
import contextlib
import io
import json
import tempfile
import time
from dataclasses import replace
from itertools import cycle, islice
from pathlib import Path

import numpy as np
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from aerodet import boxes as geometry
from aerodet.data.dataset import Dataset, Kind, Sample
from aerodet.data.source import Reader
from aerodet.evaluation.protocols import score
from aerodet.evaluation.results import read_results
from benchmarks.common import hardware, markdown

IMAGES, DETECTIONS = 548, 500


def generate(samples: list[Sample], classes: int) -> list[dict[str, object]]:
    """Copies of the objects, moved by anything from a little to a lot, and a fifth of them in another class."""
    rng, results = np.random.default_rng(0), []
    for sample in samples:
        chosen, error = rng.integers(len(sample.labels), size=DETECTIONS), rng.random((DETECTIONS, 1))
        boxes = geometry.to_xywh(sample.boxes[chosen].astype(np.float64))
        boxes[:, :2] += boxes[:, 2:] * error * rng.normal(size=(DETECTIONS, 2))
        labels = np.where(rng.random(DETECTIONS) < 0.2, rng.integers(classes, size=DETECTIONS), sample.labels[chosen])
        rows = zip(
            boxes.round(2).tolist(), labels.tolist(), ((1 - error[:, 0]) * rng.random(DETECTIONS)).tolist(), strict=True
        )
        results += [
            {"image_id": int(sample.coco_id or 0), "category_id": label, "bbox": box, "score": confidence}
            for box, label, confidence in rows
        ]
    return results


def by_pycocotools(data: Dataset, file: Path) -> tuple[float, float]:
    annotations = [
        {"image_id": int(sample.coco_id or 0), "category_id": label, "bbox": box, "area": box[2] * box[3], "iscrowd": 0}
        for sample in data.samples
        for box, label in zip(geometry.to_xywh(sample.boxes).tolist(), sample.labels.tolist(), strict=True)
    ]
    with contextlib.redirect_stdout(io.StringIO()):
        labelled = COCO()
        labelled.dataset = {
            "info": {},
            "images": [{"id": id} for id in range(len(data.samples))],
            "categories": [{"id": id} for id in data.categories],
            "annotations": [annotation | {"id": id} for id, annotation in enumerate(annotations, 1)],
        }
        labelled.createIndex()
        began = time.perf_counter()
        evaluation = COCOeval(labelled, labelled.loadRes(str(file)), "bbox")
        evaluation.params.maxDets = [DETECTIONS]
        evaluation.evaluate()
        evaluation.accumulate()
    precision = evaluation.eval["precision"][..., 0, 0]
    return time.perf_counter() - began, precision[precision >= 0].mean()


def by_aerodet(data: Dataset, file: Path) -> tuple[float, float]:
    began = time.perf_counter()
    ap = score(data.samples, read_results(file, data, data.samples, print), data.classes).ap
    return time.perf_counter() - began, ap


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    with tempfile.TemporaryDirectory() as scratch:
        data = Reader(Path(scratch), only_for=("val",)).read(parser.parse_args().data)
        repeated = islice(cycle(sample for sample in data.split("val") if len(sample.labels)), IMAGES)
        samples = [replace(sample, coco_id=str(id)) for id, sample in enumerate(repeated)]
        data = replace(data, samples=samples, categories={label: label for label in range(len(data.classes))})
        plain = replace(data, samples=[replace(s, marks=s.marks[s.marks.kinds == Kind.OBJECT]) for s in samples])
        (file := Path(scratch, "results.json")).write_text(json.dumps(generate(samples, len(data.classes))))
        runs = {
            "aerodet": by_aerodet(data, file),
            "aerodet, without ignored regions": by_aerodet(plain, file),
            "pycocotools, which knows none": (theirs := by_pycocotools(plain, file)),
        }
    rows = (
        [name, f"{seconds:.2f}", f"{theirs[0] / seconds:.0f}", f"{100 * ap:.4f}"]
        for name, (seconds, ap) in runs.items()
    )
    print(f"{hardware()}\n\n{markdown(['from a JSON file to AP', 'seconds', 'times as fast', 'AP'], rows)}")


if __name__ == "__main__":
    main()
