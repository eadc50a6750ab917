"""What one training step costs: against plain eager fp32, in waiting for data, and in memory for a crowded image."""

import argparse
import os
import statistics
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from multiprocessing import get_context
from pathlib import Path
from resource import RUSAGE_SELF, getrusage

import torch

from aerodet.config.detectors import load_detector
from aerodet.config.plan import Plan
from aerodet.config.schema import Budget
from aerodet.data.dataset import Dataset
from aerodet.data.source import Reader
from aerodet.training.recipe import make_plan
from aerodet.training.team import Team
from aerodet.training.trainer import Reporter, Trainer
from benchmarks.common import DEVICE, Rates, hardware, markdown

CROWD = 5000


def _seconds(step: Callable[[], object], repeats: int = 3) -> float:
    times = []
    for _ in range(1 + repeats):
        began = time.perf_counter()
        step()
        if DEVICE.type == "cuda":
            torch.cuda.synchronize()
        times.append(time.perf_counter() - began)
    return statistics.median(times[1:])


def _peak_bytes() -> int:
    return 1024 * getrusage(RUSAGE_SELF).ru_maxrss


def plain_step(plan: Plan, data: Dataset, cache: Path) -> tuple[float, float]:
    """In fp32 and the default memory layout: the network's forward and backward pass alone, and the whole step."""
    train = plan.detector.train.model_copy(update={"precision": "fp32"})
    plan = plan.model_copy(update={"detector": plan.detector.model_copy(update={"train": train})})
    trainer = Trainer(plan, data, cache, Team(DEVICE), Reporter())
    model = trainer.learner.model.to(memory_format=torch.contiguous_format)
    model.register_forward_pre_hook(lambda _, images: images[0].contiguous())
    images = torch.rand(train.batch, 3, train.crop, train.crop, device=DEVICE)
    batch = [trainer.sampler.batch(range(train.batch))]
    return _seconds(lambda: model(images).square().mean().backward()), _seconds(lambda: trainer.learner.step(batch, 0))


def whole_step(plan: Plan, data: Dataset, cache: Path) -> tuple[float, float, int]:
    """Seconds a step in the real loop, the share of them spent waiting for data, and the process's peak of memory."""
    short = plan.model_copy(update={"budget": Budget(minutes=0.5)})
    trainer = Trainer(short, data, cache, Team(DEVICE), rates := Rates())
    os.sync()  # or the steps would share their cores with the writing of the cache
    trainer.fit()
    return plan.crops_per_step / rates.median("crops_per_second"), rates.median("data_wait"), _peak_bytes()


def crowd_bytes(plan: Plan, data: Dataset, cache: Path) -> float:
    """How far the peak of memory rises when one crop of a usual batch holds thousands of boxes."""
    trainer = Trainer(plan, data, cache, Team(DEVICE), Reporter())
    usual = trainer.sampler.batch(range(plan.detector.train.batch))
    corners = torch.rand(len(usual.boxes), CROWD, 2) * (plan.detector.train.crop - 20)
    labels = torch.full(corners.shape[:2], -1)
    labels[0] = 0
    peaks = []
    for batch in (usual, usual, usual._replace(boxes=torch.cat([corners, corners + 20], -1), labels=labels)):
        trainer.learner.step([batch], 0)
        on_gpu = DEVICE.type == "cuda"
        peaks.append(torch.cuda.max_memory_allocated() if on_gpu else _peak_bytes())
    return peaks[2] - peaks[1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("detectors", nargs="*", default=["scout-n", "mfp-yolo", "mfefnet"])
    parser.add_argument("--copies", type=int, default=1, help="repeat the training images this many times")
    arguments = parser.parse_args()
    rows = []
    # Each measurement gets a fresh process, so that none inherits another's allocator or peak.
    fresh = ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1)
    with tempfile.TemporaryDirectory() as scratch, fresh:
        cache = Path(scratch)
        data = Reader(cache).read(arguments.data)
        more = replace(data, samples=data.split("train") * arguments.copies + data.split("val"))
        for name in arguments.detectors:
            plan = make_plan(load_detector(name, {"train.growth": []}), "fast", Budget(minutes=10), data, DEVICE)
            plain = fresh.submit(plain_step, plan, data, cache).result()
            whole, waiting, peak = fresh.submit(whole_step, plan, more, cache).result()
            crowd = fresh.submit(crowd_bytes, plan, more, cache).result()
            batch = f"{plan.detector.train.batch} × {plan.detector.train.crop}²"
            rows.append(
                [
                    name,
                    batch,
                    *(f"{1e3 * seconds:.0f}" for seconds in (*plain, whole)),
                    f"{waiting:.1%}",
                    f"{peak / 1e6:.0f}",
                    f"{crowd / 1e6:.0f}",
                ]
            )
    header = [
        "detector",
        "batch",
        "plain network, ms",
        "plain step, ms",
        "aerodet's step, ms",
        "data wait",
        "peak MB",
        f"{CROWD:,} boxes, extra MB",
    ]
    print(f"{hardware()}\n\n{markdown(header, rows)}")


if __name__ == "__main__":
    main()
