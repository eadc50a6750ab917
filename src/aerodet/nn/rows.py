"""1×1 layers for cells that were picked out of a map, as rows (batch, n, channels).

They have the weights of convolutions, so optimisers, growth and transfer treat them as such. They export as matrix
products, since an engine would turn the rows into a map and back around each convolution.
"""

from typing import Self

import torch.nn.functional as F
from torch import Tensor, nn

from aerodet.nn.heads import Predictor
from aerodet.nn.layers import Conv


def as_rows(x: Tensor) -> Tensor:
    """A map's cells, which is how a channels-last one lies."""
    return x.permute(0, 2, 3, 1).flatten(1, 2)


class RowConv(Conv):
    def forward(self, x: Tensor) -> Tensor:
        return as_rows(super().forward(x[:, None].permute(0, 3, 1, 2)))  # as a column, it would take twice as long

    def folded(self) -> nn.Module:
        return nn.Sequential(_Product.of(self.fused()), self.act)


class RowPredictor(Predictor):
    def __init__(self, channels: int, bias: Tensor) -> None:
        super().__init__(channels, bias)
        assert isinstance(self.conv, nn.Conv2d)
        self.conv = _Product.of(self.conv)

    def forward(self, x: Tensor) -> Tensor:
        rows: Tensor = self.conv(x)
        return rows


class _Product(nn.Conv2d):
    @classmethod
    def of(cls, conv: nn.Conv2d) -> Self:
        product = cls(conv.in_channels, conv.out_channels, 1, device="meta")
        product.weight, product.bias = conv.weight, conv.bias
        return product

    def forward(self, input: Tensor) -> Tensor:
        return F.linear(input, self.weight.flatten(1), self.bias)
