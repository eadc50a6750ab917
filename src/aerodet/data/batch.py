"""What passes from the sampler to the device, and from there to the loss."""

from typing import NamedTuple

from torch import Tensor


class Windows(NamedTuple):
    """Square cuts of the cached images, not yet resized or coloured, with boxes that already match the finished crops.

    The first `len(boxes)` windows become the crops. Any further ones are blended into them.
    """

    pixels: Tensor
    """RGB bytes and the ignored regions as a fourth channel, (windows, side, side, 4)."""
    transforms: Tensor
    """For each window, the affine map from the crop to it, both running from -1 to 1: (windows, 2, 3)."""
    colours: Tensor
    """A matrix from RGB to RGB for each window, (windows, 3, 3)."""
    blend_into: Tensor
    blend_shares: Tensor
    boxes: Tensor
    labels: Tensor


class Targets(NamedTuple):
    boxes: Tensor
    """Corners in the crop's pixels, (batch, boxes, 4)."""
    labels: Tensor
    """(batch, boxes), with -1 where a row is padding."""
    ignored: Tensor
    """Above zero on the pixels of ignored regions, (batch, 1, h, w)."""
