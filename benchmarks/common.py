"""What the benchmarks share. They need only the core."""

import os
import platform
from collections.abc import Iterable, Sequence
from pathlib import Path

import torch

from aerodet.training.recipe import best_precision

DEVICE = torch.device("cuda", 0) if torch.cuda.is_available() else torch.device("cpu")
RESULTS = Path(__file__).parent / "results"


def hardware() -> str:
    if DEVICE.type == "cuda":
        name = torch.cuda.get_device_name(DEVICE)
    else:
        cpu = torch.cpu.get_capabilities().get("cpu_name", platform.machine())
        name = f"{os.cpu_count()} cores of {cpu} ({torch.backends.cpu.get_cpu_capability()})"
    return f"{name}, {best_precision(DEVICE)}, torch {torch.__version__}"


def markdown(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "".join(f"| {' | '.join(map(str, line))} |\n" for line in lines)
