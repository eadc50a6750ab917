"""What the benchmarks share. They need only the core."""

import os
import platform
import statistics
from collections.abc import Iterable, Sequence
from pathlib import Path

import torch

from aerodet.training.recipe import best_precision
from aerodet.training.trainer import Progress, Reporter

DEVICE = torch.device("cuda", 0) if torch.cuda.is_available() else torch.device("cpu")
CORES = len(os.sched_getaffinity(0))
RESULTS = Path(__file__).parent / "results"

torch.set_num_threads(CORES)


class Rates(Reporter):
    def __init__(self) -> None:
        self.reports: list[dict[str, float]] = []

    def metrics(self, progress: Progress, values: dict[str, float]) -> None:
        if "train/data_wait" in values:
            self.reports.append(values)

    def median(self, name: str) -> float:
        return statistics.median(report[f"train/{name}"] for report in self.reports)


def hardware() -> str:
    if DEVICE.type == "cuda":
        name = torch.cuda.get_device_name(DEVICE)
    else:
        cpu = torch.cpu.get_capabilities().get("cpu_name", platform.machine())
        name = f"{CORES} core{'s' * (CORES > 1)} of {cpu} ({torch.backends.cpu.get_cpu_capability()})"
    return f"{name}, {best_precision(DEVICE)}, torch {torch.__version__}"


def markdown(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "".join(f"| {' | '.join(map(str, line))} |\n" for line in lines)
