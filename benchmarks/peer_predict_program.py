"""Runs in the peer's environment: times it from JPEG files to boxes, with its defaults and as its OpenVINO export."""

import json
import os
import time
from pathlib import Path

import onnx
import openvino
import torch
from ultralytics import YOLO, settings

task = json.loads(Path("task.json").read_text())
settings.update({name: False for name, value in settings.items() if value is True})  # no reporting or integrations
torch.set_num_threads(len(os.sched_getaffinity(0)))
torch.set_num_threads = lambda _: None  # type: ignore[assignment]

shape = (384, 640)  # a square export would spend half its time on padding

# Its direct export to OpenVINO needs torch.jit.trace, which PyTorch has dropped, so this one goes by way of its ONNX.
graph = YOLO("weights.pt").export(format="onnx", imgsz=shape, simplify=False)
(exported := Path("weights_openvino_model")).mkdir()
openvino.save_model(openvino.Core().read_model(graph), exported / "weights.xml", compress_to_fp16=False)
(exported / "metadata.yaml").write_text(json.dumps({fact.key: fact.value for fact in onnx.load(graph).metadata_props}))

models = {
    "PyTorch, its defaults": (YOLO("weights.pt"), {}),
    "its OpenVINO export": (YOLO(exported), {"imgsz": shape}),
}
rates = {}
for name, (model, options) in models.items():
    model.predict(task["files"][0], verbose=False, **options)
    began = time.perf_counter()
    count = sum(1 for _ in model.predict(task["folder"], stream=True, verbose=False, **options))
    rates[name] = count / (time.perf_counter() - began)
Path("answer.json").write_text(json.dumps(rates))
