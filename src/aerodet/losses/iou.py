"""IoU and the box losses built on it. Boxes are fp32 corners, (..., 4), and broadcast against each other."""

import math

import torch
from torch import Tensor

from aerodet.config.schema import BoxLoss

EPS = 1e-7


def _overlap_and_union(a: Tensor, b: Tensor) -> tuple[Tensor, Tensor]:
    ax1, ay1, ax2, ay2 = a.unbind(-1)
    bx1, by1, bx2, by2 = b.unbind(-1)
    width = (torch.minimum(ax2, bx2) - torch.maximum(ax1, bx1)).clamp(min=0)
    height = (torch.minimum(ay2, by2) - torch.maximum(ay1, by1)).clamp(min=0)
    overlap = width * height
    return overlap, (ax2 - ax1) * (ay2 - ay1) + (bx2 - bx1) * (by2 - by1) - overlap + EPS


def iou(a: Tensor, b: Tensor) -> Tensor:
    overlap, union = _overlap_and_union(a, b)
    return overlap / union


def box_loss(kind: BoxLoss, predicted: Tensor, true: Tensor, image_size: int) -> tuple[Tensor, Tensor]:
    """1 − IoU plus the kind's penalty, and the IoU itself. Focal-EIoU's factor is left to `focal_factor`."""
    overlap, union = _overlap_and_union(predicted, true)
    ious = overlap / union
    shift = predicted - true
    offset = (shift[..., :2] + shift[..., 2:]) / 2
    size, true_size = predicted[..., 2:] - predicted[..., :2], true[..., 2:] - true[..., :2]
    hull = torch.maximum(predicted[..., 2:], true[..., 2:]) - torch.minimum(predicted[..., :2], true[..., :2]) + EPS

    def distance() -> Tensor:
        return offset.square().sum(-1) / hull.square().sum(-1)

    match kind:
        case "giou":
            penalty = 1 - union / (hull[..., 0] * hull[..., 1] + EPS)
        case "diou":
            penalty = distance()
        case "ciou":
            aspect = 4 / math.pi**2 * (_slope(true_size) - _slope(size)).square()
            penalty = distance() + aspect * (aspect / (1 - ious + aspect + EPS)).detach()
        case "eiou" | "focal_eiou":
            penalty = distance() + ((size - true_size) / hull).square().sum(-1)
        case "mpdiou":
            penalty = shift.square().sum(-1) / (2 * image_size**2)
        case "siou":
            angle = 2 * (offset[..., 0] * offset[..., 1]).abs() / (offset.square().sum(-1) + EPS)
            place = 1 - torch.exp((angle[..., None] - 2) * (offset / hull).square())
            shape = (1 - torch.exp(-(size - true_size).abs() / (torch.maximum(size, true_size) + EPS))) ** 4
            penalty = (place + shape).sum(-1) / 2
    return 1 - ious + penalty, ious


def focal_factor(kind: BoxLoss, ious: Tensor, gamma: float) -> Tensor | float:
    """IoU^γ for Focal-EIoU. It carries no gradient, which would be infinite at an IoU of 0."""
    return ious.detach() ** gamma if kind == "focal_eiou" else 1.0


def _slope(size: Tensor) -> Tensor:
    return torch.atan2(size[..., 0] + EPS, size[..., 1] + EPS)
