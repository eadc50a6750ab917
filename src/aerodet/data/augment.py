"""The device's half of a batch: zoom, flip, colour and blend all windows at once."""

import torch
import torch.nn.functional as F
from torch import Tensor

from aerodet.data.batch import Targets, Windows
from aerodet.inference.runtime import PADDING_GREY


def augment(windows: Windows, crop: int, device: torch.device) -> tuple[Tensor, Targets]:
    """Channels-last RGB crops in 0..1, (batch, 3, crop, crop), and their targets."""
    windows = Windows(*(tensor.to(device, non_blocking=True) for tensor in windows))
    count, batch = len(windows.pixels), len(windows.boxes)

    # Sampling pads with zeros, so grey is taken off before and put back after.
    pixels = windows.pixels.permute(0, 3, 1, 2).float()
    pixels[:, :3] -= PADDING_GREY
    grid = F.affine_grid(windows.transforms, [count, 4, crop, crop], align_corners=False)
    sampled = F.grid_sample(pixels, grid, align_corners=False)
    rgb = (sampled[:, :3] + PADDING_GREY).flatten(2).mT
    images = (rgb @ (windows.colours.mT / 255)).clamp_(0, 1).view(count, crop, crop, 3)
    ignored = sampled[:, 3:] - 127  # a pixel is ignored if half of it is

    if count > batch:
        rows = windows.blend_into
        images[rows] = images[rows].lerp(images[batch:], windows.blend_shares[:, None, None, None])
        ignored[rows] = torch.maximum(ignored[rows], ignored[batch:])
    return images[:batch].permute(0, 3, 1, 2), Targets(windows.boxes, windows.labels, ignored[:batch])
