"""YOLOv5s's backbone and neck: the baseline that MFP-YOLO is compared with."""

from collections.abc import Sequence

from torch import Tensor, nn

from aerodet.config.schema import PooledBackbone
from aerodet.nn.channels import join
from aerodet.nn.layers import Backbone, Conv, Stages, scaled, upsample
from aerodet.nn.mfp import C3, POOLS, stem


def csp_backbone(config: PooledBackbone, width: float) -> Backbone:
    """Maps at strides 8, 16 and 32."""
    c32, c64, c128, c256, c512 = scaled(width, 32, 64, 128, 256, 512)
    stages = [
        nn.Sequential(*stem(c32, c64), C3(c64, c64), Conv(c64, c128, 3, 2), C3(c128, c128, units=2)),
        nn.Sequential(Conv(c128, c256, 3, 2), C3(c256, c256, units=3)),
        nn.Sequential(Conv(c256, c512, 3, 2), C3(c512, c512), POOLS[config.pool](c512)),
    ]
    return Stages(stages, [c128, c256, c512])


class CspPAN(nn.Module):
    """Down the pyramid and up again, with a C3 after each join."""

    def __init__(self, inputs: Sequence[int]) -> None:
        super().__init__()
        self.widths = fine, middle, coarse = list(inputs)
        self.narrow = nn.ModuleList([Conv(middle, fine), Conv(coarse, middle)])
        self.top_down = nn.ModuleList(C3(2 * each, each, residual=False) for each in (fine, middle))
        self.down = nn.ModuleList(Conv(each, each, 3, 2) for each in (fine, middle))
        self.bottom_up = nn.ModuleList([C3(2 * fine, middle, residual=False), C3(2 * middle, coarse, residual=False)])

    def forward(self, maps: list[Tensor]) -> list[Tensor]:
        fine, middle, coarse = maps
        r2 = self.narrow[1](coarse)
        r1 = self.narrow[0](self.top_down[1](join(upsample(r2), middle)))
        o0 = self.top_down[0](join(upsample(r1), fine))
        o1 = self.bottom_up[0](join(self.down[0](o0), r1))
        return [o0, o1, self.bottom_up[1](join(self.down[1](o1), r2))]
