"""Accuracy for training time: the peer and aerodet in turn, from random weights, on the same data, cores and scorer.

Each run is NAME:MINUTES, with settings after further colons, such as scout-n:10:image_size=640.
The peer's names are yolo11n, yolo11n-sliced and yolo11n-rect. The table keeps earlier runs from the same hardware;
delete benchmarks/results/accuracy.jsonl to start afresh. The models are kept in benchmarks/results/models.
"""

import argparse
import shutil
import tempfile
from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator
from pydantic import BaseModel

from aerodet.config.detectors import load_detector, parse_settings
from aerodet.config.schema import Budget
from aerodet.data.dataset import Dataset
from aerodet.data.source import Reader
from aerodet.evaluation.predictions import predict_samples
from aerodet.evaluation.protocols import Score, score
from aerodet.inference.export import write_model
from aerodet.inference.pytorch import torch_engine
from aerodet.inference.runtime import Predictor
from aerodet.training.recipe import make_plan
from aerodet.training.team import Team
from aerodet.training.trainer import Trainer
from benchmarks import peer
from benchmarks.common import DEVICE, RESULTS, Rates, hardware, markdown

RUNS = """
    yolo11n:10 yolo11n-sliced:10 yolo11n-rect:10 yolo11n:30
    scout-n:1 scout-n:10 scout-n:10:image_size=640 scout-n:40 mfp-yolo:10 mfefnet:40
"""
LOG = RESULTS / "accuracy.jsonl"


class Row(BaseModel):
    run: str
    hardware: str
    label: str
    minutes: float
    pixels_a_second: float
    data_wait: float | None
    score: Score


def measure(run: str, data: Dataset, folder: Path) -> Row:
    name, minutes, *settings = run.split(":")
    val = data.split("val")
    if name.startswith("yolo11n"):
        found, report = peer.train_and_predict(data, float(minutes), name.partition("-")[2], folder)
        label, seconds, pixels = f"Ultralytics {name}", report["seconds"], report["pixels"]
        waiting = None
        (RESULTS / "models").mkdir(exist_ok=True)
        shutil.copy(next(folder.glob("runs/*/weights/last.pt")), RESULTS / "models" / f"{run}.pt")
    else:
        config = load_detector(name, parse_settings(settings))
        plan = make_plan(config, "fast", Budget(minutes=float(minutes)), data, DEVICE)
        trainer = Trainer(plan, data, folder, Team(DEVICE), rates := Rates())
        model = trainer.fit()
        seen = (sample.digest for sample in data.split("train"))
        write_model(RESULTS / "models" / run, model, plan, trainer.progress.epoch, seen, data)
        predictor = Predictor.of(torch_engine(model, plan.detector.train.precision), plan.predictor_settings())
        found = list(predict_samples(predictor, val, data.classes))
        label, seconds = " ".join([name, *settings]), trainer.seconds
        pixels = trainer.progress.step * plan.crops_per_step * plan.detector.train.crop**2
        waiting = rates.median("data_wait")
    figures = {"minutes": seconds / 60, "pixels_a_second": pixels / seconds, "data_wait": waiting}
    return Row(run=run, hardware=hardware(), label=label, score=score(val, found, data.classes), **figures)


def table(rows: list[Row]) -> str:
    cells = (
        [row.label, f"{row.minutes:.1f}", f"{row.pixels_a_second / 1e6:.2f}"]
        + [f"{100 * figure:.1f}" for figure in (row.score.ap50, row.score.ap)]
        for row in rows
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
    with tempfile.TemporaryDirectory() as scratch:
        data = Reader(Path(scratch)).read(arguments.data)
        for run in arguments.runs:
            with tempfile.TemporaryDirectory() as folder:
                row = measure(run, data, Path(folder))
            with LOG.open("a") as log:
                print(row.model_dump_json(), file=log)
            logged = map(Row.model_validate_json, LOG.read_text().splitlines())
            rows = list({each.run: each for each in logged if each.hardware == row.hardware}.values())
            (RESULTS / "accuracy.md").write_text(f"{hardware()}\n\n{table(rows)}")
            plot(rows, RESULTS / "accuracy.png")
            print(table(rows), flush=True)


if __name__ == "__main__":
    main()
