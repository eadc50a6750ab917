"""The necks that MFEFNet's GAFN is compared with. Each reads the maps at strides 8, 16 and 32, and gives three."""

from collections.abc import Sequence
from functools import reduce

import torch
from torch import Tensor, nn

from aerodet.nn.channels import join
from aerodet.nn.elan import Down
from aerodet.nn.gafn import AFFM
from aerodet.nn.layers import Conv, Foldable, Residual, chain, scaled, upsample


class NeckELAN(nn.Module):
    """ELAN whose four links are half as wide as its entries, and are all joined."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        half = outputs // 2
        self.bypass = Conv(inputs, outputs)
        self.entry = Conv(inputs, outputs)
        self.links = nn.ModuleList(Conv(channels, half, 3) for channels in (outputs, half, half, half))
        self.merge = Conv(4 * outputs, outputs)

    def forward(self, x: Tensor) -> Tensor:
        entry = self.entry(x)
        return self.merge(join(self.bypass(x), entry, *chain(entry, self.links)))


class RepConv(Foldable):
    """A 3×3 and a 1×1 branch, which add up to one convolution once training is over."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.wide = Conv(inputs, outputs, 3, act=nn.Identity)
        self.point = Conv(inputs, outputs, act=nn.Identity)
        self.act = nn.SiLU()

    def forward(self, x: Tensor) -> Tensor:
        return self.act(self.wide(x) + self.point(x))

    def folded(self) -> nn.Module:
        wide, point = self.wide.fused(), self.point.fused()
        assert wide.bias is not None and point.bias is not None
        wide.weight[:, :, 1:2, 1:2] += point.weight
        wide.bias += point.bias
        return nn.Sequential(wide, self.act)


class TwoWay(nn.Module):
    """The layers that lead into and out of a neck which goes down the pyramid and up again."""

    def __init__(self, inputs: Sequence[int], width: float) -> None:
        super().__init__()
        _, c3, c4, c5 = inputs
        c128, c256 = scaled(width, 128, 256)
        self.inner = [c128, c256, c5]
        self.widths = [2 * channels for channels in self.inner]
        self.laterals = nn.ModuleList([Conv(c3, c128), Conv(c4, c256)])
        self.narrow = nn.ModuleList([Conv(c256, c128), Conv(c5, c256)])
        self.outputs = nn.ModuleList(map(RepConv, self.inner, self.widths))


class PAN(TwoWay):
    """YOLOv7's, which joins maps side by side."""

    def __init__(self, inputs: Sequence[int], width: float) -> None:
        super().__init__(inputs, width)
        c128, c256, c5 = self.inner
        self.top_down = nn.ModuleList([NeckELAN(2 * c128, c128), NeckELAN(2 * c256, c256)])
        self.down = nn.ModuleList([Down(c128, 2 * c128), Down(c256, 2 * c256)])
        self.bottom_up = nn.ModuleList([NeckELAN(2 * c128 + c256, c256), NeckELAN(2 * c256 + c5, c5)])

    def forward(self, maps: list[Tensor]) -> list[Tensor]:
        _, c3, c4, c5 = maps
        t4 = self.top_down[1](join(self.laterals[1](c4), upsample(self.narrow[1](c5))))
        o3 = self.top_down[0](join(self.laterals[0](c3), upsample(self.narrow[0](t4))))
        o4 = self.bottom_up[0](join(self.down[0](o3), t4))
        o5 = self.bottom_up[1](join(self.down[1](o4), c5))
        return [output(x) for output, x in zip(self.outputs, (o3, o4, o5), strict=True)]


class WeightedSum(nn.Module):
    """A sum of maps with learnt shares, followed by an ELAN."""

    def __init__(self, count: int, channels: int) -> None:
        super().__init__()
        self.weights = nn.Parameter(torch.ones(count))
        self.mix = NeckELAN(channels, channels)

    def forward(self, *maps: Tensor) -> Tensor:
        weights = self.weights.relu()
        shares = weights / (weights.sum() + 1e-4)
        return self.mix(reduce(torch.add, (x * shares[index] for index, x in enumerate(maps))))


class BiFPN(TwoWay):
    """PAN's paths with weighted sums for joins, and a shortcut from the backbone into the way up."""

    def __init__(self, inputs: Sequence[int], width: float) -> None:
        super().__init__(inputs, width)
        c128, c256, c5 = self.inner
        self.top_down = nn.ModuleList([WeightedSum(2, c128), WeightedSum(2, c256)])
        self.down = nn.ModuleList(nn.Sequential(nn.MaxPool2d(2), Conv(*pair)) for pair in [(c128, c256), (c256, c5)])
        self.shortcuts = nn.ModuleList([Conv(inputs[2], c256), Conv(c5, c5)])
        self.bottom_up = nn.ModuleList([WeightedSum(3, c256), WeightedSum(2, c5)])

    def forward(self, maps: list[Tensor]) -> list[Tensor]:
        _, c3, c4, c5 = maps
        t4 = self.top_down[1](self.laterals[1](c4), upsample(self.narrow[1](c5)))
        o3 = self.top_down[0](self.laterals[0](c3), upsample(self.narrow[0](t4)))
        o4 = self.bottom_up[0](self.down[0](o3), t4, self.shortcuts[0](c4))
        o5 = self.bottom_up[1](self.down[1](o4), self.shortcuts[1](c5))
        return [output(x) for output, x in zip(self.outputs, (o3, o4, o5), strict=True)]


class RefinedFusion(nn.Module):
    """An AFFM, and three residual units."""

    def __init__(self, widths: Sequence[int], target: int) -> None:
        super().__init__()
        channels = widths[target]
        self.fuse = AFFM(widths, target)
        self.units = nn.Sequential()
        for _ in range(3):
            self.units.append(Residual(Conv(channels, channels, 3), Conv(channels, channels, 3, act=nn.Identity)))
            self.units.append(nn.SiLU())

    def forward(self, *maps: Tensor) -> Tensor:
        return self.units(self.fuse(*maps))


class AFPN(nn.Module):
    """The two fine maps are fused first, and then all three."""

    def __init__(self, inputs: Sequence[int], width: float) -> None:
        super().__init__()
        narrow = scaled(width, 64, 128, 256)
        self.widths = [narrow[-1]] * 3
        self.entries = nn.ModuleList(
            nn.Sequential(Conv(wide, thin), Conv(thin, thin)) for wide, thin in zip(inputs[1:], narrow, strict=True)
        )
        self.pairs = nn.ModuleList(RefinedFusion(narrow[:2], target) for target in range(2))
        self.triples = nn.ModuleList(RefinedFusion(narrow, target) for target in range(3))
        self.outputs = nn.ModuleList(map(Conv, narrow, self.widths))

    def forward(self, maps: list[Tensor]) -> list[Tensor]:
        c3, c4, c5 = (entry(x) for entry, x in zip(self.entries, maps[1:], strict=True))
        n3, n4 = (fuse(c3, c4) for fuse in self.pairs)
        return [output(fuse(n3, n4, c5)) for fuse, output in zip(self.triples, self.outputs, strict=True)]
