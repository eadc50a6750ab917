"""Assignment of predictions to objects.

Boxes arrive padded, (batch, boxes, 4), with the label -1 on the padding. Results are masked, never filtered, so no
shape depends on a value and the host never waits for the device. Memory is linear in the number of boxes.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from aerodet.data.anchors import ANCHOR_RATIO
from aerodet.losses.grid import Grid, pick
from aerodet.losses.iou import box_loss, iou
from aerodet.nn.heads import Head, log_likelihood

OTA_TOP = 10
OTA_PAIRS_AT_ONCE = 2**22
ALIGNED_TOP = 9


class Matches(NamedTuple):
    """Pairs of a prediction and an object, each field (batch, pairs)."""

    prediction: Tensor
    box: Tensor
    weight: Tensor
    """0 where a pair is only padding."""


def _from_boxes(prediction: Tensor, weight: Tensor) -> Matches:
    """From a fixed number of predictions for each box, (batch, boxes, ...)."""
    prediction, weight = prediction.flatten(2), weight.flatten(2)
    box = torch.arange(prediction.shape[1], device=prediction.device)[:, None].expand_as(prediction)
    return Matches(prediction.flatten(1), box.flatten(1), weight.flatten(1).float())


def anchor_candidates(grid: Grid, boxes: Tensor, labels: Tensor) -> Matches:
    """Every anchor within a factor 4 of a box, in the box's own cell and its two nearer neighbours."""
    centre = grid.centres(boxes)
    cell = centre.floor()
    nearer = torch.where(centre - cell < 0.5, -1, 1)
    index, exists = grid.locate(torch.cat([cell, cell + nearer * torch.eye(2, device=boxes.device)], dim=-2))
    ratio = (boxes[..., 2:] - boxes[..., :2])[..., None, None, :] / grid.anchors
    fits = torch.maximum(ratio, 1 / ratio).amax(-1) < ANCHOR_RATIO
    return _from_boxes(index, exists[..., None] & fits[..., None, :] & (labels >= 0)[..., None, None, None])


def ota(head: Head, grid: Grid, raw: Tensor, boxes: Tensor, labels: Tensor) -> Matches:
    """Each box takes its k cheapest of all the image's candidates, k being the sum of its ten best IoUs."""
    candidates = anchor_candidates(grid, boxes, labels)
    pooled = torch.zeros_like(raw[..., 0]).scatter_reduce_(1, candidates.prediction, candidates.weight, "amax")
    in_pool, pool = pooled.topk(min(pooled.shape[1], candidates.prediction.shape[1]))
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
        taken = _from_boxes(choice, (ranks < wanted) & price.isfinite())
        takers.scatter_add_(1, taken.prediction, taken.weight)
        taker.scatter_reduce_(1, taken.prediction, (taken.box + first) * (taken.weight > 0), "amax")

        price, box = cost.min(1)
        owner = torch.where(price < cheapest, box + first, owner)
        cheapest = torch.minimum(price, cheapest)
    return Matches(pool, torch.where(takers > 1, owner, taker), (takers > 0).float())


def aligned(head: Head, grid: Grid, raw: Tensor, boxes: Tensor, labels: Tensor) -> Matches:
    """Each box takes the nine cells near its centre that classify and place it best. A weight is a target score."""
    around = torch.cartesian_prod(*[torch.arange(-1, 2, device=boxes.device)] * 2)
    # Cells beside a tiny box count too. With fewer cells than a large one, it would be learnt much later.
    index, exists = grid.locate(grid.centres(boxes).floor() + around)

    size = (boxes[..., 2:] - boxes[..., :2])[..., None, None, :] / grid.strides[:, None, None]
    extent = size.prod(-1).sqrt()
    finest, coarsest = (grid.strides[:, None] == grid.level_strides[end] for end in (0, -1))
    on_level = ((extent >= 1.25) | finest) & ((extent <= 8) | coarsest)
    valid = (exists & on_level).flatten(2) & (labels >= 0)[..., None]
    index = index.flatten(2)

    raw = pick(raw, index)
    giou_loss, ious = box_loss("giou", head.boxes(raw, grid.priors[index]), boxes[:, :, None], image_size=0)
    score = raw[..., 4].sigmoid() * log_likelihood(raw, labels.clamp(min=0)[..., None].expand_as(index)).exp()
    fitness = (score.sqrt() * (1 - giou_loss / 2) ** 8).clamp(min=1e-20) * valid

    fitness, best = fitness.topk(ALIGNED_TOP)
    index, ious = index.gather(-1, best), ious.gather(-1, best)
    fitness = fitness * _wins(index, torch.where(fitness > 0, ious, -1), len(grid.priors))
    quality = (ious * (fitness > 0)).amax(-1, keepdim=True).clamp(min=0.1)
    return _from_boxes(index, (fitness / fitness.amax(-1, keepdim=True).clamp(min=1e-20)).sqrt() * quality)


def _wins(index: Tensor, merit: Tensor, predictions: int) -> Tensor:
    """Which claims on a prediction have the highest merit. Of equal claims the last wins."""
    flat = index.flatten(1)
    # The claim's position goes into the low bits, so that no two claims are equal.
    key = ((merit.flatten(1) + 1) * 2**20).long() * flat.shape[1] + torch.arange(flat.shape[1], device=flat.device)
    highest = key.new_zeros(len(flat), predictions).scatter_reduce_(1, flat, key, "amax")
    return (highest.gather(1, flat) == key).view_as(index)
