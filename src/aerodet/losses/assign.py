"""Assignment of predictions to objects.

Boxes arrive padded, (batch, boxes, 4), with the label -1 on the padding. Memory is linear in the number of boxes.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from aerodet.data.anchors import ANCHOR_RATIO
from aerodet.losses.grid import Grid, pick, rows
from aerodet.losses.iou import box_loss, iou
from aerodet.nn.heads import Head
from aerodet.nn.points import log_likelihood

OTA_TOP = 10
OTA_PAIRS_AT_ONCE = 2**22
ALIGNED_TOP = 9
FILTERING_DEVICES = {"cpu"}
"""Others only mask, so that no shape depends on a value and the host never waits for them."""


class Matches(NamedTuple):
    """Pairs of a prediction and an object, each field (pairs,). Both are numbered through the whole batch."""

    prediction: Tensor
    box: Tensor
    weight: Tensor
    """0 where a pair is only padding."""


def _places(wanted: Tensor) -> Tensor:
    """Flat indices that include all the wanted ones. Most of a padded batch is not wanted."""
    if wanted.device.type in FILTERING_DEVICES:
        return wanted.flatten().nonzero()[:, 0]
    return torch.arange(wanted.numel(), device=wanted.device)


def _matches(prediction: Tensor, box: Tensor, weight: Tensor) -> Matches:
    places = _places(weight)
    return Matches(*(field.expand_as(weight).flatten()[places] for field in (prediction, box, weight.float())))


def _firsts(table: Tensor, count: int) -> Tensor:
    """The number of each row's first item, if every row has `count` of them: (rows, 1)."""
    return count * torch.arange(len(table), device=table.device)[:, None]


def _candidates(grid: Grid, boxes: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
    """For each box, predictions of its image (batch, boxes, n), and which of them suit it."""
    centre = grid.centres(boxes)
    cell = centre.floor()
    nearer = torch.where(centre - cell < 0.5, -1, 1)
    index, exists = grid.locate(torch.cat([cell, cell + nearer * torch.eye(2, device=boxes.device)], dim=-2))
    ratio = (boxes[..., 2:] - boxes[..., :2])[..., None, None, :] / grid.anchors
    fits = torch.maximum(ratio, 1 / ratio).amax(-1) < ANCHOR_RATIO
    return index.flatten(2), (exists[..., None] & fits[..., None, :]).flatten(2) & (labels >= 0)[..., None]


def all_candidates(grid: Grid, boxes: Tensor, labels: Tensor) -> Matches:
    """Every anchor within a factor 4 of a box, in the box's own cell and its two nearer neighbours."""
    index, suits = _candidates(grid, boxes, labels)
    index, suits = (index + _firsts(index, len(grid.priors))[..., None]).flatten(0, 1), suits.flatten(0, 1)
    return _matches(index, _firsts(index, 1), suits)


def ota(head: Head, grid: Grid, raw: Tensor, boxes: Tensor, labels: Tensor) -> Matches:
    """Each box takes its k cheapest of all the image's candidates, k being the sum of its ten best IoUs."""
    candidates, suits = (each.flatten(1) for each in _candidates(grid, boxes, labels))
    pooled = torch.zeros_like(raw[..., 0]).scatter_reduce_(1, candidates, suits.float(), "amax")
    in_pool, pool = pooled.topk(min(pooled.shape[1], candidates.shape[1]))
    raw = pick(raw, pool)
    predicted = head.boxes(raw, grid.priors[pool])[:, None]

    # Cross-entropy against a one-hot label is the cost of predicting no class, less the logit of the label.
    likelihood = head.scores(raw).sqrt().clamp(1e-7, 1 - 1e-7)
    class_costs = (-torch.log1p(-likelihood).sum(-1, keepdim=True) - likelihood.logit()).mT.contiguous()

    cheapest = torch.full_like(in_pool, torch.inf)
    owner = torch.zeros_like(pool)
    takers = torch.zeros_like(in_pool)
    taker = torch.zeros_like(pool)
    ranks = torch.arange(OTA_TOP, device=raw.device)
    # Boxes go in blocks, since the costs of all of them at once could fill the memory.
    block = max(1, OTA_PAIRS_AT_ONCE // pool.numel())
    for first in range(0, boxes.shape[1], block):
        label = labels[:, first : first + block]
        allowed = (label >= 0)[..., None] & (in_pool > 0)[:, None]
        ious = iou(boxes[:, first : first + block, None], predicted) * allowed
        cost = (pick(class_costs, label.clamp(min=0)) - 3 * (ious + 1e-8).log()).masked_fill_(~allowed, torch.inf)

        wanted = ious.topk(OTA_TOP).values.sum(-1, keepdim=True).floor().clamp(min=1)
        price, choice = cost.topk(OTA_TOP, largest=False)
        choice, taken = choice.flatten(1), (ranks < wanted) & price.isfinite()
        takers.scatter_add_(1, choice, taken.flatten(1).float())
        taker.scatter_reduce_(1, choice, ((first + _firsts(label[0], 1)) * taken).flatten(1), "amax")

        price, box = cost.min(1)
        owner = torch.where(price < cheapest, box + first, owner)
        cheapest = torch.minimum(price, cheapest)
    box = torch.where(takers > 1, owner, taker)
    return _matches(pool + _firsts(pool, len(grid.priors)), box + _firsts(pool, boxes.shape[1]), takers > 0)


def aligned(head: Head, grid: Grid, raw: Tensor, boxes: Tensor, labels: Tensor) -> Matches:
    """Each box takes the nine cells near its centre that classify and place it best. A weight is a target score."""
    box = _places(labels >= 0)
    first = (box // labels.shape[1] * len(grid.priors))[:, None]
    boxes, labels = rows(boxes, box), labels.flatten()[box, None]
    around = torch.cartesian_prod(*[torch.arange(-1, 2, device=boxes.device)] * 2)
    # Cells beside a tiny box count too. With fewer cells than a large one, it would be learnt much later.
    index, exists = grid.locate(grid.centres(boxes).floor() + around)

    size = (boxes[..., 2:] - boxes[..., :2])[..., None, None, :] / grid.strides[:, None, None]
    extent = size.prod(-1).sqrt()
    finest, coarsest = (grid.strides[:, None] == grid.level_strides[end] for end in (0, -1))
    on_level = ((extent >= 1.25) | finest) & ((extent <= 8) | coarsest)
    valid = (exists & on_level).flatten(1) & (labels >= 0)
    index = index.flatten(1)

    near = rows(raw, first + index)
    giou_loss, ious = box_loss("giou", head.boxes(near, rows(grid.priors, index)), boxes[:, None], image_size=0)
    score = near[..., 4].sigmoid() * log_likelihood(near, labels.clamp(min=0).expand_as(index)).exp()
    fitness = (score.sqrt() * (1 - giou_loss / 2) ** 8).clamp(min=1e-20) * valid

    fitness, best = fitness.topk(ALIGNED_TOP)
    index, ious = first + index.gather(-1, best), ious.gather(-1, best)
    fitness = fitness * _wins(index, torch.where(fitness > 0, ious, -1), raw.shape[:2].numel())
    quality = (ious * (fitness > 0)).amax(-1, keepdim=True).clamp(min=0.1)
    return _matches(index, box[:, None], (fitness / fitness.amax(-1, keepdim=True).clamp(min=1e-20)).sqrt() * quality)


def _wins(index: Tensor, merit: Tensor, predictions: int) -> Tensor:
    """Which claims on a prediction have the highest merit. Of equal claims the last wins."""
    flat = index.flatten()
    # The claim's position goes into the low bits, so that no two claims are equal.
    key = ((merit.flatten() + 1) * 2**20).long() * len(flat) + torch.arange(len(flat), device=flat.device)
    highest = key.new_zeros(predictions).scatter_reduce_(0, flat, key, "amax")
    return (highest[flat] == key).view_as(index)
