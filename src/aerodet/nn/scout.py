"""Scout's backbone and neck: dense convolutions and ReLU only, which every device runs near its peak."""

from collections.abc import Sequence
from itertools import pairwise

import torch.nn.functional as F
from torch import Tensor, nn

from aerodet.config.schema import PlainBackbone
from aerodet.nn.layers import Backbone, Conv, Residual, Stages, relu, scaled


class Centre(nn.Module):
    """Brings the padding's grey to zero. Otherwise brightness swamps the first layer's gradient."""

    def forward(self, images: Tensor) -> Tensor:
        return images - 0.45


def plain_backbone(config: PlainBackbone, width: float) -> Backbone:
    """Maps at strides 4, 8, 16 and 32."""
    widths = scaled(width, 16, 32, 64, 96, 96)
    if config.timm:
        from aerodet.nn.pretrained import TimmBackbone  # timm takes seconds to import

        return TimmBackbone(config.timm, widths[1:])
    stages = [
        nn.Sequential(
            Conv(inputs, outputs, 3, 2, act=relu),
            *(Residual(Conv(outputs, outputs, 3, act=relu)) for _ in range(units)),
        )
        for (inputs, outputs), units in zip(pairwise(widths), (1, 2, 2, 1), strict=True)
    ]
    stages[0] = nn.Sequential(Centre(), Conv(3, widths[0], 3, 2, act=relu), *stages[0])
    return Stages(stages, widths[1:])


class SumNeck(nn.Module):
    """Top-down: each map takes in the coarser result by addition. From strides 4 to 32, to strides 4 to 16."""

    def __init__(self, inputs: Sequence[int]) -> None:
        super().__init__()
        self.widths = list(inputs[:-1])
        self.narrow = nn.ModuleList(Conv(coarse, fine, act=relu) for fine, coarse in pairwise(inputs))
        self.mix = nn.ModuleList(Conv(channels, channels, 3, act=relu) for channels in self.widths)

    def forward(self, maps: list[Tensor]) -> list[Tensor]:
        outputs = list(maps)
        for level in reversed(range(len(self.widths))):
            # Exactly a doubling, less the last cell where a side is odd.
            coarser = F.interpolate(self.narrow[level](outputs[level + 1]), maps[level].shape[2:], mode="nearest")
            outputs[level] = self.mix[level](maps[level] + coarser)
        return outputs[:-1]
