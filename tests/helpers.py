"""Generated fixtures, and ways to run the command as a user does."""

import json
import os
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import psutil
import pytest
import torch

from aerodet.config.detectors import load_detector
from aerodet.config.schema import Budget
from aerodet.data.dataset import Dataset, Kind, Location, Marks, Sample
from aerodet.data.source import Reader
from aerodet.inference.runtime import Detections
from aerodet.training.recipe import make_plan

COMMAND = [sys.executable, "-m", "aerodet"]
DETECTORS = ["mfefnet", "mfp-yolo", "scout-n"]

cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


def subset(data, train, val):
    return replace(data, samples=data.split("train")[train] + data.split("val")[val])


def sample_of(boxes=(), labels=None, ignored=(), *, kinds=None, path=Path("unused"), size=(1000, 1000), split="val"):
    boxes = np.array(boxes, np.float32).reshape(-1, 4)
    ignored = np.array(ignored, np.float32).reshape(-1, 4)
    labels = [*([0] * len(boxes) if labels is None else labels), *[-1] * len(ignored)]
    kinds = [*([Kind.OBJECT] * len(boxes) if kinds is None else kinds), *[Kind.REGION] * len(ignored)]
    marks = Marks(np.vstack([boxes, ignored]), np.array(labels, np.int64), np.array(kinds, np.uint8))
    return Sample(path.name, split, Location(path), str(path), *size, marks)


def with_marks(sample, **changes):
    return replace(sample, marks=replace(sample.marks, **changes))


def read(data):
    """Whatever is unpacked lasts as long as the tests' workspace."""
    return Reader(Path(os.environ["AERODET_HOME"])).read(data)


def detections_of(boxes=(), scores=None, labels=None):
    boxes = np.array(boxes, np.float32).reshape(-1, 4)
    scores = np.linspace(0.9, 0.1, len(boxes)) if scores is None else scores
    return Detections(boxes, np.array(scores, np.float32), np.array(labels or [0] * len(boxes), np.int64))


def painted_data(folder, boxes, ignored=(), size=(192, 128)):
    """One black image whose objects are pure red, and whose ignored regions are pure blue."""
    image = np.zeros((size[1], size[0], 3), np.uint8)
    for colour, group in [((0, 0, 255), boxes), ((255, 0, 0), ignored)]:
        for x1, y1, x2, y2 in group:
            image[y1:y2, x1:x2] = colour
    cv2.imwrite(str(path := folder / "painted.png"), image)
    samples = [sample_of(boxes, None, ignored, path=path, size=size, split=split) for split in ("train", "val")]
    return Dataset("generated", ["red"], samples)


def plan_for(detector, data, settings=None, *, recipe="fast", workers=1, device="cpu", **budget):
    config = load_detector(detector, {"width": 0.25, "train.precision": "fp32"} | (settings or {}), recipe)
    return make_plan(config, recipe, Budget(**budget or {"epochs": 1}), data, torch.device(device), workers)


def aerodet(*arguments, status=0, command=COMMAND, **options):
    done = subprocess.run([*command, *map(str, arguments)], capture_output=True, text=True, timeout=400, **options)
    assert done.returncode == status, done.stderr + last_log()
    return done


def aerodet_json(*arguments, **options):
    return json.loads(aerodet(*arguments, "--json", **options).stdout)


def last_log():
    logs = sorted(Path(os.environ["AERODET_HOME"]).glob("runs/*/log.txt"), key=lambda path: path.stat().st_mtime)
    return logs[-1].read_text()[-6000:] if logs else ""


def wait_for(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, last_log()
        time.sleep(0.2)
    return value


def processes_of(home):
    """The processes that a command started for this workspace."""
    everyone = psutil.process_iter(["environ", "cmdline"])
    return [p for p in everyone if (p.info["environ"] or {}).get("AERODET_HOME") == str(home) and p.pid != os.getpid()]
