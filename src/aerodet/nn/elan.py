"""The backbone of YOLOv7 and MFEFNet: ELAN stages, and for the latter SIEM after one of them."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from aerodet.config.schema import ElanBackbone
from aerodet.nn.channels import join
from aerodet.nn.layers import Backbone, Conv, Stages, chain, pool5, pool_pyramid, scaled, spatial_mean


class ELAN(nn.Module):
    """Two entries, four chained convolutions on the second, and a join of both with every other link."""

    def __init__(self, inputs: int, hidden: int, outputs: int) -> None:
        super().__init__()
        self.bypass = Conv(inputs, hidden)
        self.entry = Conv(inputs, hidden)
        self.links = nn.ModuleList(Conv(hidden, hidden, 3) for _ in range(4))
        self.merge = Conv(4 * hidden, outputs)

    def forward(self, x: Tensor) -> Tensor:
        entry = self.entry(x)
        links = chain(entry, self.links)
        return self.merge(join(self.bypass(x), entry, links[1], links[3]))


class Down(nn.Module):
    """Halves the resolution along two paths, a strided convolution and a pool."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        half = outputs // 2
        self.strided = nn.Sequential(Conv(inputs, half), Conv(half, half, 3, 2))
        self.pooled = Conv(inputs, half)

    def forward(self, x: Tensor) -> Tensor:
        return join(self.strided(x), self.pooled(F.max_pool2d(x, 2)))


class SPPCSPC(nn.Module):
    """A pool pyramid between convolutions, beside a bypass."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.before = nn.Sequential(Conv(inputs, outputs), Conv(outputs, outputs, 3), Conv(outputs, outputs))
        self.after = nn.Sequential(Conv(4 * outputs, outputs), Conv(outputs, outputs, 3))
        self.bypass = Conv(inputs, outputs)
        self.merge = Conv(2 * outputs, outputs)

    def forward(self, x: Tensor) -> Tensor:
        y = self.before(x)
        return self.merge(join(self.after(join(y, *pool_pyramid(y))), self.bypass(x)))


class SIEM(nn.Module):
    """Spatial information extraction: a deep and a light branch, fused, then weighted by a softmax."""

    def __init__(self, channels: int, spatial: bool = True) -> None:
        super().__init__()
        half, quarter = channels // 2, channels // 4
        self.spatial = spatial
        self.deep = nn.Sequential(Conv(channels, half, 3), Conv(half, quarter, 3), Conv(quarter, half, 3))
        self.light = nn.Sequential(Conv(channels, half, 3), Conv(half, half, 3))
        self.fuse = Conv(channels, channels, 3)
        self.attend = Conv(channels, channels, 3)
        self.transform = nn.Sequential(Conv(channels, channels, act=nn.Identity), nn.Conv2d(channels, channels, 1))

    def forward(self, x: Tensor) -> Tensor:
        fused = self.fuse(join(self.deep(x), self.light(x)))
        # A softmax scaled to a mean of 1, so that the product's size does not depend on the image's.
        logits = self.attend(fused).float()
        dims = (2, 3) if self.spatial else (1,)
        weights = (logits - logits.detach().amax(dims, keepdim=True)).exp()
        mean = spatial_mean(weights) if self.spatial else weights.mean(1, keepdim=True)
        product = fused * (weights * mean.reciprocal())  # the gradient of a division takes several passes
        if fused.dtype == torch.float16:  # a weight can reach H·W, which is past fp16's range
            product = product.clamp(-1e4, 1e4)
        return self.transform(product) + fused + pool5(x) + x


def elan_backbone(config: ElanBackbone, width: float) -> Backbone:
    """Maps at strides 4, 8, 16 and 32."""
    c32, c64, c128, c256, c512, c1024 = scaled(width, 32, 64, 128, 256, 512, 1024)
    stem = [Conv(3, c32, 3), Conv(c32, c64, 3, 2), Conv(c64, c64, 3)]
    stages = [
        nn.Sequential(*stem, Conv(c64, c128, 3, 2), ELAN(c128, c64, c256)),
        nn.Sequential(Down(c256, c256), ELAN(c256, c128, c512)),
        nn.Sequential(Down(c512, c512), ELAN(c512, c256, c1024)),
        nn.Sequential(Down(c1024, c1024), ELAN(c1024, c256, c1024)),
    ]
    if config.siem_after:
        channels = [c256, c512, c1024, c1024][config.siem_after - 1]
        stages[config.siem_after - 1].append(SIEM(channels, spatial=config.siem_softmax == "spatial"))
    stages[-1].append(SPPCSPC(c1024, c512))
    return Stages(stages, [c256, c512, c1024, c512])
