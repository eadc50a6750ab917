"""Scout's head: a glance at every cell, and a close look at the few that may hold an object."""

import math
from collections.abc import Sequence
from typing import cast

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from aerodet.nn.heads import Head, corners
from aerodet.nn.layers import relu, scaled
from aerodet.nn.rows import RowConv, RowPredictor, as_rows

OBJECTNESS = 4
"""Its place among a prediction's numbers."""
LEAST_LOGIT = math.log(0.02 / 0.98)
"""Of objectness at a glance, for a cell to be predicted at all."""
TRAINED_SHARE = 1 / 8
CELL_MULTIPLE = 128
"""Engines prepare their kernels anew for each count of cells."""


class Points(Head):
    """One prediction a cell: the centre's offset in strides, the log of the size, objectness and the classes.

    The classes share the objectness through a softmax, so a rare class need not learn anew what an object looks like.
    """

    def __init__(self, inputs: Sequence[int], strides: Sequence[int], classes: int, width: float) -> None:
        bias = torch.tensor([[0.0] * 4 + [-4.5] + [0.0] * classes])
        levels = [Cascade(channels, scaled(width, 96)[0], bias) for channels in inputs]
        super().__init__(levels, strides, torch.tensor([[[3.0 * stride] * 2] for stride in strides]), classes)

    def decoded(self, maps: list[Tensor], height: int, width: int) -> tuple[Tensor, Tensor]:
        """Only of the likely cells, and of some fillers, whose scores are 0."""
        parts, first = [], 0
        for level, x in zip(self.levels, maps, strict=True):
            raw, cells, real = cast(Cascade, level).of_likely_cells(x)
            parts.append((raw, first + cells[None], real))
            first = first + x.shape[2] * x.shape[3]
        raw, cells, real = (torch.cat(each, dim=1) for each in zip(*parts, strict=True))
        raw, priors = raw.float().transpose(1, 2), self.priors(height, width)[cells].transpose(1, 2)
        return self.boxes(raw, priors, dim=1), self.scores(raw, dim=1) * real[:, None]

    def boxes(self, raw: Tensor, priors: Tensor, dim: int = -1) -> Tensor:
        (offset, size, _, _), (centre, anchor, stride) = self._parts(raw, dim), priors.split_with_sizes([2, 2, 1], dim)
        return corners(centre + offset * stride, size.clamp(max=6).exp() * anchor, dim)

    def scores(self, raw: Tensor, dim: int = -1) -> Tensor:
        _, _, objectness, classes = self._parts(raw, dim)
        return objectness.sigmoid() * classes.softmax(dim)


def log_likelihood(raw: Tensor, labels: Tensor) -> Tensor:
    """Of these labels under `Points`' softmax. Along the last axis, short rows would make that slow."""
    return raw[..., 5:].movedim(-1, 0).log_softmax(0).gather(0, labels[None])[0]


class Cascade(nn.Module):
    """A linear prediction from each cell, and a correction from the 3×3 cells around it.

    The correction can only lower the objectness, so a cell that is unlikely at a glance would stay so.
    """

    def __init__(self, channels: int, hidden: int, bias: Tensor) -> None:
        super().__init__()
        self.patch = 9 * channels
        self.parts = [OBJECTNESS, 1, bias.shape[1] - OBJECTNESS - 1]
        self.glance = RowPredictor(channels, bias)
        self.look = nn.Sequential(
            RowConv(self.patch, hidden, act=relu),
            RowConv(hidden, hidden, act=relu),
            RowPredictor(hidden, torch.zeros_like(bias)),
        )

    def forward(self, x: Tensor) -> Tensor:
        """Corrects each image's likeliest cells. They are a fixed share, so that a training's shapes stay the same."""
        raw = self.glance(rows := as_rows(x))
        cells = raw.detach()[..., OBJECTNESS].topk(math.ceil(TRAINED_SHARE * raw.shape[1]), sorted=False).indices
        firsts = raw.shape[1] * torch.arange(len(x), device=x.device)[:, None, None]
        patches = rows.flatten(0, 1).index_select(0, (firsts + _neighbours(x)[cells]).flatten())
        correction = self._correction(patches.view(len(x), -1, self.patch))
        return raw.scatter_add(1, cells[..., None].expand_as(correction), correction)[:, :, None, None]

    def of_likely_cells(self, x: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """However many: predictions (batch, n, numbers), their cells (n,), and 1 where they count (batch, n)."""
        glanced = self.glance(rows := as_rows(x))
        likely = (glanced[..., OBJECTNESS] >= LEAST_LOGIT).float()
        cells = likely.amax(0).nonzero().flatten()
        fillers = (0, CELL_MULTIPLE - cells.shape[0] % CELL_MULTIPLE)
        real, cells = F.pad(likely[:, cells], fillers), F.pad(cells, fillers)
        patches = rows.index_select(1, _neighbours(x)[cells].flatten())
        return glanced[:, cells] + self._correction(patches.reshape(x.shape[0], -1, self.patch)), cells, real

    def _correction(self, patches: Tensor) -> Tensor:
        box, doubt, classes = (numbers := self.look(patches)).split_with_sizes(self.parts, dim=-1)
        return torch.cat([box, -F.softplus(doubt).to(numbers.dtype), classes], dim=-1)


def _neighbours(x: Tensor) -> Tensor:
    """The 3×3 cells around each of a map's, (cells, 9). Edges are repeated."""
    steps = torch.arange(-1, 2, device=x.device)
    row, column = ((torch.arange(side, device=x.device)[:, None] + steps).clamp(0, side - 1) for side in x.shape[2:])
    return (x.shape[3] * row[:, None, :, None] + column[:, None]).reshape(-1, 9)
