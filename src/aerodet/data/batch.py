"""What passes from the sampler to the device, and from there to the loss."""

from typing import NamedTuple

import torch
from torch import Tensor


class Targets(NamedTuple):
    boxes: Tensor
    """Corners in the crop's pixels, (batch, boxes, 4)."""
    labels: Tensor
    """(batch, boxes), with -1 where a row is padding."""
    ignored: Tensor
    """Above zero on the pixels of ignored regions, (batch, 1, h, w)."""


class Batch(NamedTuple):
    """Finished crops and their targets. They stay bytes until they reach the device."""

    pixels: Tensor
    """RGB, (batch, crop, crop, 3)."""
    boxes: Tensor
    labels: Tensor
    ignored: Tensor
    """(batch, crop, crop)."""

    def on(self, device: torch.device) -> tuple[Tensor, Targets]:
        """Channels-last RGB in 0..1, (batch, 3, crop, crop), and the targets."""
        pixels, boxes, labels, ignored = (tensor.to(device, non_blocking=True) for tensor in self)
        return pixels.permute(0, 3, 1, 2).float().div_(255), Targets(boxes, labels, ignored[:, None].float())
