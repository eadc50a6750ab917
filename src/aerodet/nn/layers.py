"""Layers that several families share."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import cast

import torch.nn.functional as F
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

leaky_relu = partial(nn.LeakyReLU, 0.1, inplace=True)
relu = partial(nn.ReLU, inplace=True)


def scaled(width: float, *channels: int) -> list[int]:
    """Channel counts times `width`, as multiples of 8 so that they split evenly and fill vector registers."""
    return [max(8, round(count * width / 8) * 8) for count in channels]


def upsample(x: Tensor, factor: int = 2) -> Tensor:
    return F.interpolate(x, scale_factor=factor, mode="nearest")


def spatial_mean(x: Tensor) -> Tensor:
    """Of each map, (batch, channels, 1, 1). The gradient of `mean` is a whole tensor, and not channels-last."""
    return x.sum((2, 3), keepdim=True) / (x.shape[2] * x.shape[3])


def pool5(x: Tensor) -> Tensor:
    return F.max_pool2d(x, 5, stride=1, padding=2)


def chain(x: Tensor, layers: Iterable[Callable[[Tensor], Tensor]]) -> list[Tensor]:
    """Run the layers one after another, and keep every result."""
    results = []
    for layer in layers:
        x = layer(x)
        results.append(x)
    return results


def pool_pyramid(x: Tensor) -> list[Tensor]:
    """Max pools of 5, 9 and 13, which equal one, two and three pools of 5."""
    return chain(x, [pool5] * 3)


class Foldable(nn.Module):
    """A module with a cheaper form that gives the same results once training is over."""

    def folded(self) -> nn.Module:
        raise NotImplementedError


class Conv(Foldable):
    """Convolution without bias, batch norm, activation."""

    def __init__(
        self,
        inputs: int,
        outputs: int,
        kernel: int = 1,
        stride: int = 1,
        *,
        groups: int = 1,
        padding: int | None = None,
        act: Callable[[], nn.Module] = nn.SiLU,
    ) -> None:
        super().__init__()
        padding = kernel // 2 if padding is None else padding
        self.conv = nn.Conv2d(inputs, outputs, kernel, stride, padding, groups=groups, bias=False)
        self.norm = nn.BatchNorm2d(outputs, eps=1e-3, momentum=0.03)
        self.act = act()

    def forward(self, x: Tensor) -> Tensor:
        conv, norm = self.conv, self.norm
        if norm.training or not self.training:
            return self.act(norm(conv(x)))
        # With frozen statistics the norm goes into the weights, which spares several passes over the map.
        gain = norm.weight * (cast(Tensor, norm.running_var) + norm.eps).rsqrt()
        weight, bias = conv.weight * gain[:, None, None, None], norm.bias - norm.running_mean * gain  # type: ignore[operator]
        return self.act(F.conv2d(x, weight, bias, conv.stride, conv.padding, groups=conv.groups))

    def fused(self) -> nn.Conv2d:
        return fuse_conv_bn_eval(self.conv, self.norm)

    def folded(self) -> nn.Module:
        return nn.Sequential(self.fused(), self.act)


class Residual(nn.Sequential):
    """The input plus what the layers make of it."""

    def forward(self, x: Tensor) -> Tensor:
        return x + cast(Tensor, super().forward(x))


class Backbone(nn.Module):
    """From images to maps of these widths, finest first."""

    widths: list[int]

    def load_pretrained(self) -> None:
        """Fetch the weights that a training starts from, if there are any."""

    def pretrained_parameters(self) -> list[nn.Parameter]:
        return []


class Stages(Backbone):
    """Stages that run one after another, each of which gives a map."""

    def __init__(self, stages: Iterable[nn.Module], widths: Iterable[int]) -> None:
        super().__init__()
        self.stages = nn.ModuleList(stages)
        self.widths = list(widths)

    def forward(self, images: Tensor) -> list[Tensor]:
        return chain(images, self.stages)
