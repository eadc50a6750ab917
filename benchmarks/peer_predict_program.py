"""Runs in the peer's environment: times it from JPEG files to boxes, with its defaults and as its OpenVINO export."""

import json
import os
import time
from pathlib import Path

import torch
from ultralytics import YOLO, settings

task = json.loads(Path("task.json").read_text())
settings.update({name: False for name, value in settings.items() if value is True})  # no reporting or integrations
torch.set_num_threads(len(os.sched_getaffinity(0)))
torch.set_num_threads = lambda _: None  # type: ignore[assignment]

shape = (384, 640)  # a square export would spend half its time on padding
models = {
    "PyTorch, its defaults": (YOLO("weights.pt"), {}),
    "its OpenVINO export": (YOLO(YOLO("weights.pt").export(format="openvino", imgsz=shape)), {"imgsz": shape}),
}
rates = {}
for name, (model, options) in models.items():
    model.predict(task["files"][0], verbose=False, **options)
    began = time.perf_counter()
    count = sum(1 for _ in model.predict(task["folder"], stream=True, verbose=False, **options))
    rates[name] = count / (time.perf_counter() - began)
Path("answer.json").write_text(json.dumps(rates))
