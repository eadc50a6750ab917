"""Involution: every pixel is filtered with a kernel that is predicted from that pixel."""

import math
from collections.abc import Iterator
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

SIZE = 5
GROUP = 16


class Involution(nn.Module):
    """One 5×5 kernel a pixel for each group of 16 consecutive channels."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.group = math.gcd(channels, GROUP)  # only narrowed networks get smaller groups
        self.groups = channels // self.group
        self.kernels = nn.Conv2d(channels, self.groups * SIZE**2, 1)

    def forward(self, x: Tensor) -> Tensor:
        kernels = self.kernels(x)
        padded = F.pad(x.to(kernels.dtype), [SIZE // 2] * 4)
        batch, _, height, width = x.shape
        kernels = kernels.view(batch, self.groups, SIZE**2, height, width)
        padded = padded.view(batch, self.groups, self.group, height + SIZE - 1, width + SIZE - 1)
        filtered = _Filter.apply(padded, kernels) if kernels.requires_grad else _filter(padded, kernels)
        return filtered.flatten(1, 2)


def _taps(padded: Tensor) -> Iterator[tuple[int, Tensor]]:
    """The 25 shifted views of a padded map. Unfolding would copy the map 25 times."""
    stops = [*range(1 - SIZE, 0), None]
    for tap in range(SIZE**2):
        row, column = divmod(tap, SIZE)
        yield tap, padded[..., row : stops[row], column : stops[column]]


def _filter(padded: Tensor, kernels: Tensor) -> Tensor:
    taps = _taps(padded)
    total = next(taps)[1] * kernels[:, :, :1]
    for tap, shifted in taps:
        total = total.addcmul_(shifted, kernels[:, :, tap : tap + 1])
    return total


class _Filter(torch.autograd.Function):
    """`_filter` with its gradient summed in place. Autograd would allocate and add a whole map for each tap."""

    @staticmethod
    def forward(ctx: Any, padded: Tensor, kernels: Tensor) -> Tensor:
        ctx.save_for_backward(padded, kernels)
        return _filter(padded, kernels)

    @staticmethod
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor, Tensor]:
        padded, kernels = ctx.saved_tensors
        padded_gradient = torch.zeros_like(padded)
        for tap, shifted in _taps(padded_gradient):
            shifted.addcmul_(upstream, kernels[:, :, tap : tap + 1])
        return padded_gradient, torch.stack([(upstream * shifted).sum(2) for _, shifted in _taps(padded)], dim=2)
