"""MFEFNet's neck: maps of neighbouring strides are fused, level by level, with weights learnt for each pixel."""

from collections.abc import Sequence
from functools import reduce

import torch
from torch import Tensor, nn

from aerodet.nn.channels import join
from aerodet.nn.elan import ELAN
from aerodet.nn.layers import Conv, scaled

WEIGHT_CHANNELS = 4


class AFFM(nn.Module):
    """Adaptive fusion of maps whose strides double from one to the next, into the shape of the one at `target`."""

    def __init__(self, widths: Sequence[int], target: int) -> None:
        super().__init__()
        channels = widths[target]
        self.align = nn.ModuleList(_resample(width, channels, index - target) for index, width in enumerate(widths))
        self.reduce = nn.ModuleList(Conv(channels, WEIGHT_CHANNELS) for _ in widths)
        self.weigh = Conv(WEIGHT_CHANNELS * len(widths), len(widths))
        self.merge = Conv(channels, channels, 3)

    def forward(self, *maps: Tensor) -> Tensor:
        aligned = [align(x) for align, x in zip(self.align, maps, strict=True)]
        logits = self.weigh(join(*(layer(x) for layer, x in zip(self.reduce, aligned, strict=True))))
        weights = logits.softmax(1).to(logits.dtype)
        return self.merge(reduce(torch.add, (x * weights[:, i : i + 1] for i, x in enumerate(aligned))))


def _resample(inputs: int, outputs: int, octaves_coarser: int) -> nn.Module:
    ratio = 2 ** abs(octaves_coarser)
    if octaves_coarser > 0:
        return nn.Sequential(Conv(inputs, outputs), nn.Upsample(scale_factor=ratio))
    if octaves_coarser < 0:
        return Conv(inputs, outputs, ratio, ratio, padding=0)
    return nn.Identity()


class GAFN(nn.Module):
    """From maps at strides 4, 8, 16 and 32 to maps at 8, 16 and 32."""

    def __init__(self, inputs: Sequence[int], width: float) -> None:
        super().__init__()
        c64, c128, c256, c512, c1024 = scaled(width, 64, 128, 256, 512, 1024)
        fused = [c128, c256, inputs[3]]
        self.widths = [c256, c512, c1024]
        self.laterals = nn.ModuleList(map(Conv, inputs[:3], [c64, c128, c256]))
        self.fine = AFFM([c64, c128], target=1)
        self.coarse = AFFM(fused[1:], target=0)
        self.pairs = nn.ModuleList(AFFM(fused[:2], target) for target in range(2))
        self.triples = nn.ModuleList(AFFM(fused, target) for target in range(3))
        self.outputs = nn.ModuleList(map(ELAN, fused, [c64, c128, c256], self.widths))

    def forward(self, maps: list[Tensor]) -> list[Tensor]:
        *finer, c5 = maps
        l2, l3, l4 = (lateral(x) for lateral, x in zip(self.laterals, finer, strict=True))
        m3, m4 = self.fine(l2, l3), self.coarse(l4, c5)
        n3, n4 = (fuse(m3, m4) for fuse in self.pairs)
        return [output(fuse(n3, n4, c5)) for fuse, output in zip(self.triples, self.outputs, strict=True)]
