"""Grad-CAM: where in an image a detector finds the evidence for its best detections."""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from aerodet.inference.runtime import pad
from aerodet.nn.detector import Detector, fold

BEST = 100


def grad_cam(detector: Detector, image: np.ndarray) -> np.ndarray:
    """From RGB bytes at the model's scale, (h, w, 3), to heat from 0 to 1, (h, w). It is taken at the neck's maps."""
    detector = fold(detector)
    pixels = torch.from_numpy(pad(image))[None].permute(0, 3, 1, 2) / 255
    maps: list[Tensor] = [level.requires_grad_() for level in detector.neck(detector.backbone(pixels))]
    scores = detector.head.scores(detector.head(maps)).flatten()
    gradients = torch.autograd.grad(scores.topk(min(BEST, len(scores))).values.sum(), maps)

    heat = torch.zeros(pixels.shape[2:])
    for level, gradient in zip(maps, gradients, strict=True):
        weighted = (level.detach() * gradient.sum((2, 3), keepdim=True)).sum(1, keepdim=True)
        # Most of a map is background, so its median is the level that means nothing.
        heat += F.interpolate((weighted - weighted.median()).relu(), heat.shape, mode="bilinear")[0, 0]
    heat = heat[: image.shape[0], : image.shape[1]]
    return (heat / heat.max().clamp(min=1e-20)).numpy()
