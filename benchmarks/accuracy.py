"""Accuracy for training time: the peer and aerodet in turn, from random weights, on the same data, cores and scorer.

Each run is NAME:MINUTES, with settings after further colons, such as scout-n:10:image_size=640.
The peer's names are yolo11n and yolo11n-sliced.
"""

import argparse
import tempfile
from pathlib import Path
from typing import NamedTuple

from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator

from aerodet.config.detectors import load_detector, parse_settings
from aerodet.config.schema import Budget
from aerodet.data.dataset import Dataset
from aerodet.data.source import read_source
from aerodet.evaluation.predictions import predict_samples
from aerodet.evaluation.protocols import Score, score
from aerodet.inference.pytorch import torch_network
from aerodet.inference.runtime import Predictor
from aerodet.training.recipe import make_plan
from aerodet.training.team import Team
from aerodet.training.trainer import Reporter, Trainer
from benchmarks import peer
from benchmarks.common import DEVICE, RESULTS, hardware, markdown

RUNS = "yolo11n:10 yolo11n-sliced:10 yolo11n:30 scout-n:1 scout-n:10 scout-n:10:image_size=640 scout-n:40"


class Row(NamedTuple):
    label: str
    minutes: float
    pixels_a_second: float
    score: Score


def measure(run: str, data: Dataset, folder: Path) -> Row:
    name, minutes, *settings = run.split(":")
    val = data.split("val")
    if name.startswith("yolo11n"):
        found, report = peer.train_and_predict(data, float(minutes), name.endswith("-sliced"), folder)
        label, seconds, pixels = f"Ultralytics {name}", report["seconds"], report["pixels"]
    else:
        config = load_detector(name, parse_settings(settings))
        plan = make_plan(config, "fast", Budget(minutes=float(minutes)), data, DEVICE)
        trainer = Trainer(plan, data, folder, Team(DEVICE), Reporter())
        predictor = Predictor(torch_network(trainer.fit()), **plan.predictor_settings())
        found = list(predict_samples(predictor, val, data.classes))
        label, seconds = " ".join([name, *settings]), trainer.seconds
        pixels = trainer.progress.step * plan.crops_per_step * plan.detector.train.crop**2
    return Row(label, seconds / 60, pixels / seconds, score(val, found, data.classes))


def table(rows: list[Row]) -> str:
    cells = (
        [label, f"{minutes:.1f}", f"{rate / 1e6:.2f}", f"{100 * result.ap50:.1f}", f"{100 * result.ap:.1f}"]
        for label, minutes, rate, result in rows
    )
    return markdown(["trainer", "minutes", "megapixels/s", "AP50", "AP"], cells)


def plot(rows: list[Row], path: Path) -> None:
    figure = Figure((7, 4.2), layout="constrained")
    axes = figure.subplots()
    for label in dict.fromkeys(row.label for row in rows):
        points = sorted((row.minutes, 100 * row.score.ap50) for row in rows if row.label == label)
        axes.plot(*zip(*points, strict=True), "s--" if label.startswith("Ultralytics") else "o-", label=label)
    axes.set(xscale="log", xlabel="minutes of training", ylabel=f"AP50 ({rows[0].score.protocol})", ylim=(0, None))
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axes.xaxis.set_major_formatter("{x:g}")
    axes.xaxis.set_minor_formatter("")
    axes.set_title(hardware(), fontsize=9)
    axes.grid(alpha=0.3, which="both")
    axes.legend()
    figure.savefig(path, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("runs", nargs="*", default=RUNS.split())
    arguments = parser.parse_args()
    RESULTS.mkdir(exist_ok=True)
    rows: list[Row] = []
    with tempfile.TemporaryDirectory() as scratch:
        data = read_source(arguments.data, Path(scratch))
        for run in arguments.runs:
            with tempfile.TemporaryDirectory() as folder:
                rows.append(measure(run, data, Path(folder)))
            (RESULTS / "accuracy.md").write_text(f"{hardware()}\n\n{table(rows)}")
            plot(rows, RESULTS / "accuracy.png")
            print(table(rows), flush=True)


if __name__ == "__main__":
    main()
