"""Ultralytics as the peer. It is AGPL, so it lives in an environment of its own and runs as another program."""

import json
import math
import os
import shutil
import subprocess
import sysconfig
import venv
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import cv2
import matplotlib
import numpy as np

from aerodet import boxes as geometry
from aerodet.data.dataset import Dataset, Sample
from aerodet.data.sampler import MIN_VISIBLE
from aerodet.inference.runtime import PADDING_GREY, Detections, decode, fitted_size, resize
from benchmarks.common import DEVICE, RESULTS

PACKAGES = ["ultralytics==8.4.190", "ultralytics-thop", "polars", "polars-runtime-32"]
ENVIRONMENT = RESULTS / "peer"
PYTHON = ENVIRONMENT / "bin" / "python"
IMAGE_SIZE = 640
GPU_EPOCH = 6000


def install() -> None:
    """It borrows this environment's torch and OpenCV, so that both sides run the same builds."""
    venv.create(ENVIRONMENT)
    (packages,) = ENVIRONMENT.glob("lib/*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    subprocess.run([PYTHON, "-m", "pip", "install", "--quiet", "--no-deps", *PACKAGES], check=True)


def run(program: str, task: dict[str, Any], folder: Path) -> Any:
    """One of the programs beside this file, offline. It reads task.json in `folder`, and writes answer.json."""
    if not PYTHON.exists():
        raise SystemExit("The peer is not installed; run `python -m benchmarks.peer` first.")
    (settings := folder / "settings" / "Ultralytics").mkdir(parents=True)
    shutil.copy(Path(matplotlib.get_data_path(), "fonts/ttf/DejaVuSans.ttf"), settings / "Arial.ttf")
    (folder / "task.json").write_text(json.dumps(task))
    offline = {"YOLO_OFFLINE": "true", "YOLO_AUTOINSTALL": "false", "YOLO_CONFIG_DIR": str(settings.parent)}
    offline["CI"] = "true"  # or OpenVINO reports home
    with (RESULTS / "peer.log").open("w") as log:
        command = [str(PYTHON), "-P", str(Path(__file__).with_name(program))]
        subprocess.run(command, cwd=folder, env=os.environ | offline, stdout=log, stderr=log, check=True)
    return json.loads((folder / "answer.json").read_text())


def train_and_predict(data: Dataset, minutes: float, variant: str, folder: Path) -> tuple[list[Detections], Any]:
    """yolo11n from random weights.

    As `sliced`, it learns from tiles of images at twice the size, and predicts at that size. As `rect`, it learns from
    whole images in batches of their own shape, without mosaics or padding.
    Returns its detections on val, and what it reports of its training.
    """
    size = IMAGE_SIZE * (2 if variant == "sliced" else 1)
    _write_yolo(data.split("train"), size, folder / "train")
    # On a GPU a short epoch would end every second, each time with a checkpoint, so the images are listed repeatedly.
    repeats = math.ceil(GPU_EPOCH / len(data.split("train"))) if DEVICE.type == "cuda" else 1
    _write_yolo(data.split("train")[:1], size, folder / "unused")  # it validates at the end, whatever it is told
    (folder / "data.yaml").write_text(
        json.dumps({"train": ["train"] * repeats, "val": "unused", "names": data.classes})
    )

    val = [str(sample.location.path) for sample in data.split("val")]
    task = {"minutes": minutes, "size": IMAGE_SIZE, "predict_size": size, "rect": variant == "rect", "val": val}
    answer = run("peer_program.py", task | {"gpu": DEVICE.type == "cuda"}, folder)
    tables = (np.reshape(rows, (-1, 6)) for rows in answer.pop("detections"))
    return [Detections(rows[:, :4], rows[:, 4], rows[:, 5].astype(int)) for rows in tables], answer


def _write_yolo(samples: Sequence[Sample], size: int, folder: Path) -> None:
    for name in ("images", "labels"):
        (folder / name).mkdir(parents=True)
    for number, (tile, rows) in enumerate(each for sample in samples for each in _tiles(sample, size)):
        cv2.imwrite(str(folder / "images" / f"{number}.jpg"), tile[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 98])
        np.savetxt(folder / "labels" / f"{number}.txt", rows, "%d %.6f %.6f %.6f %.6f")


def _tiles(sample: Sample, size: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    width, height = fitted_size(sample.width, sample.height, size)
    image, scale = resize(decode(sample.location.read()), (width, height)), width / sample.width
    for x1, y1, x2, y2 in (sample.masked * scale).round().astype(int).clip(0):
        image[y1:y2, x1:x2] = PADDING_GREY  # the peer knows no ignored regions
    boxes = sample.boxes * scale
    w, h = min(width, IMAGE_SIZE), min(height, IMAGE_SIZE)
    for y in np.linspace(0, height - h, -(-height // h)).astype(int):
        for x in np.linspace(0, width - w, -(-width // w)).astype(int):
            cut = geometry.clip(boxes - (x, y, x, y), (0, 0, w, h))
            rows = np.column_stack(
                [sample.labels, (cut[:, :2] + cut[:, 2:]) / 2 / (w, h), geometry.sizes(cut) / (w, h)]
            )
            yield image[y : y + h, x : x + w], rows[geometry.areas(cut) >= MIN_VISIBLE * geometry.areas(boxes)]


if __name__ == "__main__":
    install()
