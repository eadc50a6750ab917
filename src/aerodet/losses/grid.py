"""Finds predictions by the level and cell that they belong to."""

from dataclasses import dataclass
from typing import Self

import torch
import torch.nn.functional as F
from torch import Tensor

from aerodet.nn.heads import Head


@dataclass(frozen=True)
class Grid:
    """The predictions that a head makes for a square crop."""

    priors: Tensor
    """(predictions, 5), as `Head.priors` gives them."""
    anchors: Tensor
    """(levels, anchors, 2)."""
    level_strides: tuple[int, ...]
    strides: Tensor
    """(levels,), as are `sides`, in cells, and `starts`, the index of each level's first prediction."""
    sides: Tensor
    starts: Tensor
    level: Tensor
    """(predictions,)."""

    @classmethod
    def of(cls, head: Head, crop: int) -> Self:
        strides = torch.tensor(head.strides, device=head.anchors.device)
        sides = crop // strides
        counts = sides.square() * head.anchors.shape[1]
        starts = counts.cumsum(0) - counts
        level = torch.repeat_interleave(counts)
        return cls(head.priors(crop, crop), head.anchors, head.strides, strides, sides, starts, level)

    def centres(self, boxes: Tensor) -> Tensor:
        """The centres of boxes (..., 4) in each level's cells, (..., levels, 1, 2)."""
        return ((boxes[..., :2] + boxes[..., 2:]) / 2)[..., None, None, :] / self.strides[:, None, None]

    def locate(self, cells: Tensor) -> tuple[Tensor, Tensor]:
        """For cells (..., levels, n, 2), their predictions' indices (..., levels, n, anchors) and which cells exist."""
        sides, per_cell = self.sides[:, None], self.anchors.shape[1]
        column, row = cells.long().unbind(-1)
        exists = (column >= 0) & (column < sides) & (row >= 0) & (row < sides)
        first = self.starts[:, None] + (row * sides + column) * exists * per_cell
        return first[..., None] + torch.arange(per_cell, device=cells.device), exists

    def touched_by(self, mask: Tensor) -> Tensor:
        """From a mask of pixels (batch, 1, h, w), the predictions whose cell holds any of them, (batch, n)."""
        levels, reached = [], 1
        for stride in self.level_strides:
            mask, reached = F.max_pool2d(mask, stride // reached), stride
            levels.append(mask.flatten(1).repeat_interleave(self.anchors.shape[1], dim=1))
        return torch.cat(levels, dim=1) > 0


def pick(values: Tensor, index: Tensor) -> Tensor:
    """Each image's rows of `values` (batch, n, width) at `index` (batch, ...), as (batch, ..., width)."""
    rows = index.flatten(1)[..., None].expand(-1, -1, values.shape[-1])
    return values.gather(1, rows).view(*index.shape, values.shape[-1])


def rows(values: Tensor, index: Tensor) -> Tensor:
    """The rows of `values` (..., width) at `index`, numbered through all its leading axes: (*index.shape, width)."""
    return values.flatten(0, -2).index_select(0, index.flatten()).view(*index.shape, values.shape[-1])
