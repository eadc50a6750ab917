"""MFP-YOLO's backbone and neck."""

from collections.abc import Sequence
from itertools import accumulate

import torch.nn.functional as F
from torch import Tensor, nn

from aerodet.config.schema import PooledBackbone
from aerodet.nn.channels import join, split
from aerodet.nn.involution import Involution
from aerodet.nn.layers import (
    Backbone,
    Conv,
    Residual,
    Stages,
    leaky_relu,
    pool_pyramid,
    scaled,
    spatial_mean,
    upsample,
)


class MIRB(nn.Module):
    """Multi-path inverted residual: three quarters of the channels each pass one, then all four are summed in turn."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.quarter = quarter = channels // 4
        self.paths = nn.ModuleList(
            Residual(
                Conv(quarter, 2 * quarter),
                Conv(2 * quarter, 2 * quarter, 3, groups=2 * quarter),
                Conv(2 * quarter, quarter, act=nn.Identity),
            )
            for _ in range(3)
        )

    def forward(self, x: Tensor) -> Tensor:
        first, *rest = split(x, [self.quarter] * 4)
        results = (path(part) for path, part in zip(self.paths, rest, strict=True))
        return join(*accumulate(results, initial=first))


class C3(nn.Module):
    """Units of two convolutions beside a bypass, each on half of the output's width."""

    def __init__(self, inputs: int, outputs: int, units: int = 1, residual: bool = True) -> None:
        super().__init__()
        half, unit = outputs // 2, Residual if residual else nn.Sequential
        self.main = nn.Sequential(
            Conv(inputs, half), *(unit(Conv(half, half), Conv(half, half, 3)) for _ in range(units))
        )
        self.bypass = Conv(inputs, half)
        self.merge = Conv(outputs, outputs)

    def forward(self, x: Tensor) -> Tensor:
        return self.merge(join(self.main(x), self.bypass(x)))


class CBAM(nn.Module):
    """A gate on each channel, then a gate on each pixel."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        hidden = max(channels // 16, 1)
        self.channel_gate = nn.Sequential(nn.Linear(channels, hidden), nn.ReLU(), nn.Linear(hidden, channels))
        self.spatial_gate = Conv(2, 1, 7, act=nn.Sigmoid)

    def forward(self, x: Tensor) -> Tensor:
        # These forms of the maximum keep its place. The gradient of `amax` searches the whole map for it.
        of_mean, of_max = (
            self.channel_gate(each.flatten(1)) for each in (spatial_mean(x), F.adaptive_max_pool2d(x, 1))
        )
        x = x * (of_mean + of_max).sigmoid()[..., None, None]
        return x * self.spatial_gate(join(x.max(1, keepdim=True).values, x.sum(1, keepdim=True) / x.shape[1]))


class SPPF(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.narrow = Conv(channels, channels // 2)
        self.merge = Conv(2 * channels, channels)

    def forward(self, x: Tensor) -> Tensor:
        y = self.narrow(x)
        return self.merge(join(y, *pool_pyramid(y)))


class PISPPF(nn.Module):
    """SPPF with an involution and two convolutions after each pool."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        half = channels // 2
        self.narrow = Conv(channels, half, act=leaky_relu)
        self.branches = nn.ModuleList(
            nn.Sequential(Involution(half), Conv(half, half, act=leaky_relu), Conv(half, half, act=leaky_relu))
            for _ in range(3)
        )
        self.merge = Conv(2 * channels, channels, act=leaky_relu)

    def forward(self, x: Tensor) -> Tensor:
        y = self.narrow(x)
        return self.merge(join(y, *(branch(p) for branch, p in zip(self.branches, pool_pyramid(y), strict=True))))


POOLS = {"sppf": SPPF, "pisppf": PISPPF}


def stem(hidden: int, outputs: int) -> list[Conv]:
    return [Conv(3, hidden, 6, 2, padding=2), Conv(hidden, outputs, 3, 2)]


def mirb_backbone(config: PooledBackbone, width: float) -> Backbone:
    """Maps at strides 4 and 8."""
    c32, c64, c128, c256 = scaled(width, 32, 64, 128, 256)
    stages = [
        nn.Sequential(*stem(c32, c64), MIRB(c64), C3(c64, c128), CBAM(c128)),
        nn.Sequential(Conv(c128, c256, 3, 2), MIRB(c256), C3(c256, c256), CBAM(c256), POOLS[config.pool](c256)),
    ]
    return Stages(stages, [c128, c256])


class MirbNeck(nn.Module):
    """Brings the coarse map to the fine one and mixes the two. The coarse map goes on unchanged."""

    def __init__(self, inputs: Sequence[int]) -> None:
        super().__init__()
        fine, coarse = inputs
        self.widths = [2 * fine, coarse]
        self.narrow = Conv(coarse, fine)
        self.mix = MIRB(2 * fine)

    def forward(self, maps: list[Tensor]) -> list[Tensor]:
        fine, coarse = maps
        return [self.mix(join(upsample(self.narrow(coarse)), fine)), coarse]
