"""Involution: every pixel is filtered with a kernel that is predicted from that pixel."""

import math
from collections.abc import Iterator
from itertools import product
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

SIZE = 5
REACH = SIZE // 2
GROUP = 16


class Involution(nn.Module):
    """One 5×5 kernel a pixel for each group of 16 consecutive channels."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.group = math.gcd(channels, GROUP)  # only narrowed networks get smaller groups
        self.groups = channels // self.group
        self.kernels = nn.Conv2d(channels, self.groups * SIZE**2, 1)

    def forward(self, x: Tensor) -> Tensor:
        batch, channels, height, width = x.shape
        kernels = self.kernels(x)
        row = width + REACH
        margin = REACH * row + REACH
        lines = F.pad(_lines(x.to(kernels.dtype)), [margin, margin]).reshape(self.groups, self.group, -1)
        kernels = _lines(kernels).reshape(self.groups, SIZE**2, -1)
        filtered = (_Filter.apply if kernels.requires_grad else _filter)(lines, kernels, row)
        maps = filtered.reshape(channels, batch, height + REACH, row)[:, :, :height, :width]
        return maps.transpose(0, 1).contiguous(memory_format=torch.channels_last)


def _lines(maps: Tensor) -> Tensor:
    """Each channel's pixels of the whole batch in one line, with zeros between rows and between images.

    A neighbour is then a fixed distance along the line, and long lines are what vector units are quick on.
    """
    return F.pad(maps.transpose(0, 1).contiguous(), [0, REACH, 0, REACH]).flatten(1)


def _taps(lines: Tensor, kernels: Tensor, row: int) -> Iterator[tuple[Tensor, Tensor]]:
    """The 25 shifted views of the lines, each with its weights. Unfolding would copy the map 25 times."""
    for tap, (down, right) in enumerate(product(range(SIZE), repeat=2)):
        yield lines.narrow(2, down * row + right, kernels.shape[2]), kernels[:, tap : tap + 1]


def _filter(lines: Tensor, kernels: Tensor, row: int) -> Tensor:
    taps = _taps(lines, kernels, row)
    total = torch.mul(*next(taps))
    for shifted, weights in taps:
        total = total.addcmul_(shifted, weights)
    return total


class _Filter(torch.autograd.Function):
    """`_filter` with its gradient summed in place. Autograd would allocate and add a whole map for each tap."""

    @staticmethod
    def forward(ctx: Any, lines: Tensor, kernels: Tensor, row: int) -> Tensor:
        ctx.save_for_backward(lines, kernels)
        ctx.row = row
        return _filter(lines, kernels, row)

    @staticmethod
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor, Tensor, None]:
        lines, kernels = ctx.saved_tensors
        upstream, of_lines = upstream.contiguous(), torch.zeros_like(lines)
        for shifted, weights in _taps(of_lines, kernels, ctx.row):
            shifted.addcmul_(upstream, weights)
        of_kernels = [(upstream * shifted).sum(1) for shifted, _ in _taps(lines, kernels, ctx.row)]
        return of_lines, torch.stack(of_kernels, dim=1), None
