"""The detectors that can be trained."""

from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel

from aerodet.assets import MODELS, names_in
from aerodet.config.detectors import as_written, load_detectors


class DetectorInfo(BaseModel):
    """Counts are for 10 classes, and GFLOPs for 640×640."""

    name: str
    parameters: int
    fused_parameters: int
    gflops: float
    config: dict[str, Any]


def models(name: str | None = None, *, settings: Mapping[str, Any] | None = None) -> list[DetectorInfo]:
    """Every built-in detector, or the one with this name or file."""
    configs = load_detectors([name] if name else names_in(MODELS), settings)

    from aerodet.nn.cost import measure_cost

    return [DetectorInfo(name=each.name, config=as_written(each), **measure_cost(each)._asdict()) for each in configs]
