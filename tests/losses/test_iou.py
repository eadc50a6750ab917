import math
from typing import get_args

import pytest
import torch

from aerodet.config.schema import BoxLoss
from aerodet.losses.iou import box_loss, focal_factor


def plain_loss(kind, a, b, side):
    w, h, true_w, true_h = a[2] - a[0], a[3] - a[1], b[2] - b[0], b[3] - b[1]
    overlap = max(0, min(a[2], b[2]) - max(a[0], b[0])) * max(0, min(a[3], b[3]) - max(a[1], b[1]))
    union = w * h + true_w * true_h - overlap
    iou = overlap / union
    cw, ch = max(a[2], b[2]) - min(a[0], b[0]), max(a[3], b[3]) - min(a[1], b[1])
    dx, dy = (a[0] + a[2] - b[0] - b[2]) / 2, (a[1] + a[3] - b[1] - b[3]) / 2
    diou = (dx**2 + dy**2) / (cw**2 + ch**2)
    eiou = diou + (w - true_w) ** 2 / cw**2 + (h - true_h) ** 2 / ch**2
    v = 4 / math.pi**2 * (math.atan(true_w / true_h) - math.atan(w / h)) ** 2
    angle = 2 * abs(dx * dy) / (dx**2 + dy**2)
    distance = sum(1 - math.exp(-(2 - angle) * share**2) for share in (dx / cw, dy / ch))
    shape = sum((1 - math.exp(-abs(p - q) / max(p, q))) ** 4 for p, q in [(w, true_w), (h, true_h)])
    penalty = {
        "giou": (cw * ch - union) / (cw * ch),
        "diou": diou,
        "ciou": diou + v * v / (1 - iou + v),
        "eiou": eiou,
        "focal_eiou": eiou,
        "mpdiou": (math.dist(a[:2], b[:2]) ** 2 + math.dist(a[2:], b[2:]) ** 2) / (side**2 + side**2),
        "siou": (distance + shape) / 2,
    }[kind]
    return (1 - iou + penalty) * (iou**0.9 if kind == "focal_eiou" else 1)


@pytest.mark.parametrize("kind", get_args(BoxLoss))
def test_each_loss_equals_its_formula(kind):
    torch.manual_seed(0)
    corners = 20 * torch.rand(2, 200, 2)
    a, b = torch.cat([corners, corners + 1 + 20 * torch.rand(2, 200, 2)], -1)
    loss, ious = box_loss(kind, a, b, 64)
    expected = [plain_loss(kind, *pair, 64) for pair in zip(a.tolist(), b.tolist(), strict=True)]
    torch.testing.assert_close(loss * focal_factor(kind, ious, 0.9), torch.tensor(expected))


@pytest.mark.parametrize("kind", get_args(BoxLoss))
def test_degenerate_pairs_have_a_finite_gradient(kind):
    true = torch.tensor([[10.0, 10, 20, 20]])
    predicted = torch.tensor([[10.0, 10, 20, 20], [15, 15, 15, 15], [90, 90, 99, 99], [12, 5, 18, 5]]).requires_grad_()
    loss, ious = box_loss(kind, predicted, true, 640)
    (loss * focal_factor(kind, ious, 0.5)).sum().backward()
    assert loss.isfinite().all()
    assert predicted.grad.isfinite().all()
