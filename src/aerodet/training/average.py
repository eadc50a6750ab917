"""A moving average of a model's weights, which is what gets validated and kept."""

import copy
import math

import torch
from torch import Tensor

from aerodet.nn.detector import Detector


class Average:
    def __init__(self, model: Detector, ramp: float) -> None:
        self.model = copy.deepcopy(model).eval().requires_grad_(False)
        self.ramp = ramp
        self._source, self._own = _floats(model), _floats(self.model)

    @torch.no_grad()
    def update(self, steps: int) -> None:
        torch._foreach_lerp_(self._own, self._source, 1 - self.decay(steps))

    def all_finite(self) -> Tensor:
        return torch.stack(torch._foreach_norm(self._own)).isfinite().all()

    def decay(self, steps: int) -> float:
        """The paper recipes' ramp; without one, a memory of the last fiftieth of the steps so far."""
        return 0.9999 * (1 - math.exp(-steps / self.ramp) if self.ramp else steps / (steps + 50))


def _floats(model: Detector) -> list[Tensor]:
    return [tensor for tensor in model.state_dict().values() if tensor.is_floating_point()]
