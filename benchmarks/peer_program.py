"""Runs in the peer's environment: reads task.json, trains and predicts, and writes answer.json."""

import json
import os
import time
from pathlib import Path
from typing import Any

import torch
from ultralytics import YOLO, settings

task = json.loads(Path("task.json").read_text())
settings.update({name: False for name, value in settings.items() if value is True})  # no reporting or integrations

# Left alone, it trains on all cores but one.
torch.set_num_threads(os.cpu_count() or 1)
torch.set_num_threads = lambda _: None  # type: ignore[assignment]

batch = 64 if task["gpu"] else 4
batch_ends: list[float] = []


def note_batch(_: Any) -> None:
    batch_ends.append(time.monotonic())


model = YOLO("yolo11n.yaml")
model.add_callback("on_train_batch_end", note_batch)
model.train(
    data=str(Path("data.yaml").resolve()),
    project=str(Path("runs").resolve()),
    time=task["minutes"] / 60,
    imgsz=task["size"],
    device=0 if task["gpu"] else "cpu",
    pretrained=False,
    batch=batch,
    nbs=batch,
    optimizer="AdamW",
    lr0=0.002,
    warmup_epochs=0.5,
    close_mosaic=0,
    cache="ram",
    val=False,
    plots=False,
)

last = YOLO(model.trainer.last)
options = {"imgsz": task["predict_size"], "conf": 0.001, "max_det": 1000, "verbose": False}
seconds = batch_ends[-1] - batch_ends[0]
answer = {
    "detections": [last.predict(path, **options)[0].boxes.data.tolist() for path in task["val"]],
    "seconds": seconds,
    "pixels": (len(batch_ends) - 1) * batch * task["size"] ** 2,
}
Path("answer.json").write_text(json.dumps(answer))
