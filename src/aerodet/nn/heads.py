"""Heads turn the neck's maps into raw predictions, and say what those numbers mean.

Raw predictions have shape (batch, predictions, numbers), the box's four numbers first. Predictions are ordered by
level, row, column and anchor, which is also the order of `Head.priors`. Where a function takes `dim`, that is the axis
of the numbers.
"""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from aerodet.config.schema import AnchorHead
from aerodet.nn.channels import join, split
from aerodet.nn.layers import Conv, Foldable, scaled

ANCHORS = 3


class Head(nn.Module):
    anchors: Tensor
    """Widths and heights in pixels, (levels, predictions a cell, 2)."""

    def __init__(self, levels: Sequence[nn.Module], strides: Sequence[int], anchors: Tensor, classes: int) -> None:
        super().__init__()
        self.classes = classes
        self.levels = nn.ModuleList(levels)
        self.strides = tuple(strides)
        self.register_buffer("anchors", anchors, persistent=False)

    def forward(self, maps: list[Tensor]) -> Tensor:
        return torch.cat([level(x).flatten(1, 3) for level, x in zip(self.levels, maps, strict=True)], dim=1)

    def decoded(self, maps: list[Tensor], height: int, width: int) -> tuple[Tensor, Tensor]:
        """Boxes (batch, 4, n) and scores (batch, classes, n). Rows this long decode three times as fast."""
        levels = (level(x).permute(0, 4, 1, 2, 3).flatten(2) for level, x in zip(self.levels, maps, strict=True))
        raw = torch.cat(list(levels), dim=2).float()
        return self.boxes(raw, self.priors(height, width).T[None], dim=1), self.scores(raw, dim=1)

    def priors(self, height: int, width: int) -> Tensor:
        """For an input of this size, each prediction's cell centre, anchor size and stride in pixels: (n, 5)."""
        levels = []
        for level, stride in enumerate(self.strides):
            anchors = self.anchors[level]
            y = torch.arange(0, height, stride, device=anchors.device)[:, None, None] + stride / 2
            x = torch.arange(0, width, stride, device=anchors.device)[None, :, None] + stride / 2
            zero = 0 * (y + x + anchors[:, 0])  # broadcasts in a way that exports with a free image size
            columns: list[Tensor | int] = [x, y, anchors[:, 0], anchors[:, 1], stride]
            levels.append(torch.stack([zero + column for column in columns], dim=-1).reshape(-1, 5))
        return torch.cat(levels)

    def boxes(self, raw: Tensor, priors: Tensor, dim: int = -1) -> Tensor:
        """Four corners in pixels."""
        raise NotImplementedError

    def scores(self, raw: Tensor, dim: int = -1) -> Tensor:
        """From 0 to 1, for each class."""
        raise NotImplementedError

    def _parts(self, raw: Tensor, dim: int) -> Sequence[Tensor]:
        return raw.split_with_sizes([2, 2, 1, self.classes], dim)


class AnchorBased(Head):
    """Three anchors a cell. The numbers are x, y, w, h, objectness and the classes."""

    def __init__(
        self, config: AnchorHead, inputs: Sequence[int], strides: Sequence[int], classes: int, width: float
    ) -> None:
        levels = [
            _anchor_level(config, channels, _anchor_bias(stride, classes), width)
            for channels, stride in zip(inputs, strides, strict=True)
        ]
        # Until anchors are fitted to data, squares of two, three and five strides stand in.
        anchors = config.anchors or [[(stride * size,) * 2 for size in (2, 3, 5)] for stride in strides]
        super().__init__(levels, strides, torch.tensor(anchors, dtype=torch.float32), classes)

    def boxes(self, raw: Tensor, priors: Tensor, dim: int = -1) -> Tensor:
        (offset, size, _, _), (centre, anchor, stride) = self._parts(raw, dim), priors.split_with_sizes([2, 2, 1], dim)
        return corners(centre + (2 * offset.sigmoid() - 1) * stride, (2 * size.sigmoid()).square() * anchor, dim)

    def scores(self, raw: Tensor, dim: int = -1) -> Tensor:
        _, _, objectness, classes = self._parts(raw, dim)
        return objectness.sigmoid() * classes.sigmoid()


def corners(centre: Tensor, size: Tensor, dim: int) -> Tensor:
    return torch.cat([centre - size / 2, centre + size / 2], dim)


class Predictor(nn.Module):
    """The closing 1×1 convolution. It starts at `bias` (anchors, numbers), and gives (batch, h, w, *bias.shape)."""

    def __init__(self, channels: int, bias: Tensor, implicit: bool = False, ends_with_classes: bool = True) -> None:
        super().__init__()
        self.ends_with_classes = ends_with_classes
        self.shape = tuple(bias.shape)
        conv = nn.Conv2d(channels, bias.numel(), 1)
        assert conv.bias is not None
        conv.bias.data += bias.flatten()
        self.conv = Implicit(conv) if implicit else conv

    def forward(self, x: Tensor) -> Tensor:
        y = self.conv(x)
        return y.reshape(y.shape[0], *self.shape, *y.shape[2:]).permute(0, 3, 4, 1, 2)


class Implicit(Foldable):
    """IDetect's convolution: a learnt vector is added before it, and another multiplies its result."""

    def __init__(self, conv: nn.Conv2d) -> None:
        super().__init__()
        self.conv = conv
        self.shift = nn.Parameter(0.02 * torch.randn(conv.in_channels))
        self.gain = nn.Parameter(1 + 0.02 * torch.randn(conv.out_channels))

    def _weight_and_bias(self) -> tuple[Tensor, Tensor]:
        # Applying the vectors to the weights is the same function, and spares two passes over the map.
        weight = self.conv.weight
        bias = self.conv.bias + (weight.flatten(1) * self.shift).sum(1)  # type: ignore[operator]
        return weight * self.gain[:, None, None, None], bias * self.gain

    def forward(self, x: Tensor) -> Tensor:
        return torch.conv2d(x, *self._weight_and_bias())

    def folded(self) -> nn.Module:
        self.conv.weight, self.conv.bias = map(nn.Parameter, self._weight_and_bias())
        return self.conv


class PartialShuffle(nn.Module):
    """Convolves the first half of the channels, then deals both halves out to both halves.

    The paper interleaves single channels. That differs only by their order within each half, which the next
    convolution's weights absorb, and is several times slower.
    """

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.quarter = channels // 4
        self.conv = Conv(channels // 2, channels // 2, 3)

    def forward(self, x: Tensor) -> Tensor:
        first, *passed = split(x, [2 * self.quarter, self.quarter, self.quarter])
        convolved = split(self.conv(first), [self.quarter] * 2)
        return join(convolved[0], passed[0], convolved[1], passed[1])


class Decoupled(nn.Module):
    """A shared stem, then one branch for box and objectness and another for the classes."""

    def __init__(self, stem: nn.Module, box: nn.Module, classify: nn.Module, hidden: int, bias: Tensor) -> None:
        super().__init__()
        self.stem = stem
        self.box = nn.Sequential(box, Predictor(hidden, bias[:, :5], ends_with_classes=False))
        self.classify = nn.Sequential(classify, Predictor(hidden, bias[:, 5:]))

    def forward(self, x: Tensor) -> Tensor:
        x = self.stem(x)
        return torch.cat([self.box(x), self.classify(x)], dim=-1)


def _anchor_bias(stride: int, classes: int) -> Tensor:
    """The prior: eight objects a level in a 640-pixel image, spread evenly over the classes."""
    objectness = math.log(8 / (640 / stride) ** 2)
    return torch.tensor([[0.0] * 4 + [objectness] + [math.log(0.6 / (classes - 0.99))] * classes] * ANCHORS)


def _anchor_level(config: AnchorHead, channels: int, bias: Tensor, width: float) -> nn.Module:
    c128, c256 = scaled(width, 128, 256)
    match config.kind:
        case "coupled":
            return Predictor(channels, bias, config.implicit)
        case "yolox":
            box, classify = (nn.Sequential(Conv(c256, c256, 3), Conv(c256, c256, 3)) for _ in range(2))
            return Decoupled(Conv(channels, c256), box, classify, c256, bias)
        case "pcd":
            hidden = min(channels, c128)
            stem = nn.Sequential(Conv(channels, hidden), PartialShuffle(hidden))
            return Decoupled(stem, PartialShuffle(hidden), PartialShuffle(hidden), hidden, bias)
