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
torch.set_num_threads(cores := len(os.sched_getaffinity(0)))
torch.set_num_threads = lambda _: None  # type: ignore[assignment]

batch = 64 if task["gpu"] else 4
times: list[float] = []
pixels: list[int] = []


def count_batches(trainer: Any) -> None:
    preprocess = trainer.preprocess_batch

    def counted(batch: Any) -> Any:
        times.append(time.monotonic())
        pixels.append(batch["img"][:, 0].numel())
        return preprocess(batch)

    trainer.preprocess_batch = counted


model = YOLO("yolo11n.yaml")
model.add_callback("on_train_start", count_batches)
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
    rect=task["rect"],
    **{"workers": cores, "deterministic": False} if task["gpu"] else {},
)

last = YOLO(model.trainer.last)
options = {"imgsz": task["predict_size"], "conf": 0.001, "max_det": 1000, "verbose": False}
answer = {
    "detections": [last.predict(path, **options)[0].boxes.data.tolist() for path in task["val"]],
    "seconds": times[-1] - times[0],
    "pixels": sum(pixels[:-1]),
}
Path("answer.json").write_text(json.dumps(answer))
