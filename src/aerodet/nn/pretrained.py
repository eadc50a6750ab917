"""A timm classifier as Scout's backbone."""

from collections.abc import Sequence
from typing import Any

import timm
import torch
from torch import Tensor, nn

from aerodet.errors import UserError
from aerodet.nn.layers import Backbone, Conv, relu

STRIDES = [4, 8, 16, 32]


class TimmBackbone(Backbone):
    """Maps at strides 4, 8, 16 and 32, narrowed to the widths that Scout's own backbone gives."""

    mean: Tensor
    std: Tensor

    def __init__(self, name: str, widths: Sequence[int]) -> None:
        super().__init__()
        self.name = name
        self.widths = list(widths)
        self.body = _features(name, pretrained=False)
        self.narrow = nn.ModuleList(
            Conv(inputs, outputs, act=relu)
            for inputs, outputs in zip(self.body.feature_info.channels(), widths, strict=True)
        )
        for key in ("mean", "std"):
            self.register_buffer(key, torch.tensor(self.body.pretrained_cfg[key]).view(1, 3, 1, 1))

    def load_pretrained(self) -> None:
        """From the Hugging Face hub, or from its cache."""
        self.body.load_state_dict(_features(self.name, pretrained=True).state_dict())

    def pretrained_parameters(self) -> list[nn.Parameter]:
        return list(self.body.parameters())

    def forward(self, images: Tensor) -> list[Tensor]:
        maps = self.body((images - self.mean) / self.std)
        return [narrow(x) for narrow, x in zip(self.narrow, maps, strict=True)]


def _features(name: str, pretrained: bool) -> Any:
    try:
        body: Any = timm.create_model(name, pretrained, features_only=True, out_indices=(-4, -3, -2, -1))
    except (OSError, RuntimeError, AssertionError) as error:
        raise UserError(f"The timm backbone {name} cannot be loaded ({str(error).splitlines()[0]}).") from None
    if body.feature_info.reduction() != STRIDES or getattr(body, "output_fmt", "NCHW") != "NCHW":
        raise UserError(f"The timm backbone {name} does not give convolutional maps at strides {STRIDES}.")
    return body
