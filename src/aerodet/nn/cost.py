"""The size and arithmetic of a detector."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from aerodet.config.schema import DetectorConfig
from aerodet.nn.detector import Detector, fold
from aerodet.nn.involution import SIZE, Involution


class Cost(NamedTuple):
    parameters: int
    fused_parameters: int
    gflops: float
    """Twice the multiply-adds of the convolutions and involutions, at 640×640."""


def measure_cost(config: DetectorConfig, classes: int = 10) -> Cost:
    detector = Detector(config, classes)
    folded = fold(detector)
    multiply_adds = 0

    def count(module: nn.Module, _: object, output: Tensor) -> None:
        nonlocal multiply_adds
        multiply_adds += output.numel() * (module.weight[0].numel() if isinstance(module, nn.Conv2d) else SIZE**2)

    for module in folded.modules():
        if isinstance(module, nn.Conv2d | Involution):
            module.register_forward_hook(count)
    # The arithmetic grows with the pixels, so a hundredth of them is enough to count it.
    folded(torch.zeros(1, 3, 64, 64))
    return Cost(_parameters(detector), _parameters(folded), 2 * multiply_adds * 100 / 1e9)


def _parameters(module: nn.Module) -> int:
    return sum(parameter.numel() for parameter in module.parameters())
