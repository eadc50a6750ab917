"""Splits and joins maps along their channels.

In a channels-last map, a slice of the channels is many short runs of memory, on which a CPU's kernels are several
times slower. So in training, the parts of a map and of its gradient are copied out once.
"""

from collections.abc import Sequence
from itertools import accumulate
from typing import Any

import torch
from torch import Tensor


def split(x: Tensor, widths: Sequence[int]) -> Sequence[Tensor]:
    return _Split.apply(x, widths) if _trains_on_cpu(x) else x.split(list(widths), dim=1)


def join(*maps: Tensor) -> Tensor:
    return _Join.apply(*maps) if _trains_on_cpu(maps[0]) else torch.cat(maps, dim=1)


def _trains_on_cpu(x: Tensor) -> bool:
    return x.requires_grad and x.is_cpu and x.is_contiguous(memory_format=torch.channels_last)


def _copied_out(x: Tensor, widths: Sequence[int]) -> tuple[Tensor, ...]:
    pixels = x.permute(0, 2, 3, 1)
    ends = zip(accumulate(widths), widths, strict=True)
    return tuple(pixels.narrow_copy(3, end - width, width).permute(0, 3, 1, 2) for end, width in ends)


class _Split(torch.autograd.Function):
    @staticmethod
    def forward(_: Any, x: Tensor, widths: Sequence[int]) -> tuple[Tensor, ...]:
        return _copied_out(x, widths)

    @staticmethod
    def backward(_: Any, *upstream: Tensor) -> tuple[Tensor, None]:
        return torch.cat(upstream, dim=1), None


class _Join(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, *maps: Tensor) -> Tensor:
        ctx.widths = [x.shape[1] for x in maps]
        return torch.cat(maps, dim=1)

    @staticmethod
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor, ...]:
        return _copied_out(upstream, ctx.widths)
