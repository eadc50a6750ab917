"""Doubles a detector's width without changing what it computes.

Each channel becomes two equal ones that lie side by side. That order survives every join and split of channels, so
the weights can be widened one by one, whatever the wiring.
"""

import torch
from torch import Tensor

from aerodet.config.schema import DetectorConfig
from aerodet.nn.detector import Detector
from aerodet.nn.involution import SIZE, Involution

UNEVENNESS = 0.3
"""Of a layer's usual weight. If both copies of a channel were read equally, they would stay equal for ever."""


def halved(config: DetectorConfig, times: int = 1) -> DetectorConfig:
    return config.model_copy(update={"width": config.width / 2**times})


def can_halve(config: DetectorConfig) -> bool:
    """Channel counts are rounded, so not every width is twice another."""
    if getattr(config.backbone, "timm", None):
        return False
    with torch.device("meta"):
        narrow, wide = (Detector(each, classes=1).parameters() for each in (halved(config), config))
    sizes = (pair for a, b in zip(narrow, wide, strict=True) for pair in zip(a.shape, b.shape, strict=True))
    return {large / small for small, large in sizes} == {1, 2}


@torch.no_grad()
def widen(narrow: Detector, wide: Detector) -> None:
    """Make `wide` compute what `narrow` does."""
    weights = narrow.state_dict()
    # An involution predicts a whole kernel for each group of channels, so its outputs are copied in runs.
    in_runs = {f"{path}.kernels" for path, module in wide.named_modules() if isinstance(module, Involution)}
    for name, target in wide.state_dict().items():
        weight = weights[name]
        if weight.shape[:1] != target.shape[:1]:
            run = SIZE**2 if name.rpartition(".")[0] in in_runs else 1
            weight = weight.unflatten(0, (-1, run)).repeat_interleave(2, dim=0).flatten(0, 1)
        target.copy_(weight if weight.shape == target.shape else _shared_among_copies(weight))


def _shared_among_copies(weight: Tensor) -> Tensor:
    """For twice the inputs: two parts that add up to each weight."""
    tilt = UNEVENNESS * weight.square().mean().sqrt() * torch.randn(weight.shape).to(weight.device)
    return torch.stack([weight / 2 + tilt, weight / 2 - tilt], dim=2).flatten(1, 2)
