"""The two optimisers and their schedules."""

import math
import warnings
from collections import defaultdict
from collections.abc import Iterable
from itertools import accumulate
from typing import Any

import torch
from torch import Tensor

from aerodet.config.schema import Training
from aerodet.nn.detector import Detector
from aerodet.nn.layers import Conv
from aerodet.training.team import Team

ADAM_LR_SHARE = 0.25
PRETRAINED_LR_SHARE = 0.025
FLAT_SHARE = 0.3
CPU_BLOCK_ROWS = 128
CPU_STACK_WEIGHTS = 2**19
"""So many stay in the cache through a whole update."""


class Muon(torch.optim.Optimizer):
    """Nesterov momentum whose update is made orthogonal, each convolution's weight being one matrix.

    PyTorch's own takes only matrices, one at a time, and always works in bf16, which is slow where it is emulated.
    """

    def __init__(self, weights: list[Tensor], settings: Training, team: Team) -> None:
        super().__init__(weights, settings.model_dump(include={"lr", "momentum", "weight_decay"}))
        self.dtype = torch.bfloat16 if settings.precision == "bf16" else torch.float32
        # CPU workers share their cores, so they divide the matrices. For GPUs that would cost more than it saves.
        self.team = team if team.device.type == "cpu" else Team(team.device)
        by_shape = defaultdict(list)
        for weight in weights:
            by_shape[weight.shape].append(weight)
            self.state[weight]["momentum"] = torch.zeros_like(weight)
        self.stacks: list[list[Tensor]] = []
        for alike in by_shape.values():
            count = max(1, CPU_STACK_WEIGHTS // alike[0].numel()) if team.device.type == "cpu" else len(alike)
            self.stacks += [alike[first : first + count] for first in range(0, len(alike), count)]

    @torch.no_grad()
    def step(self, closure: Any = None) -> None:  # type: ignore[override]
        (group,) = self.param_groups
        dealt = accumulate(map(len, self.stacks), initial=0)
        shares = map(self._own_updates, self.stacks, dealt)
        # Workers first do all their own, or they would take turns.
        for weights, share in zip(self.stacks, list(shares) if self.team.size > 1 else shares, strict=True):
            updates = self.team.total(share).mul_(group["lr"]).permute(0, 1, 4, 2, 3).unbind()
            torch._foreach_mul_(weights, 1 - group["lr"] * group["weight_decay"])
            torch._foreach_sub_(weights, updates)

    def _own_updates(self, weights: list[Tensor], dealt: int) -> Tensor:
        """Stacked and channels-last, with zeros for the other workers' weights. `dealt` weights came before."""
        momentum = self.param_groups[0]["momentum"]
        gradients: Any = [weight.grad for weight in weights]
        momenta = [self.state[weight]["momentum"] for weight in weights]
        torch._foreach_lerp_(momenta, gradients, 1 - momentum)
        ahead = torch._foreach_lerp(gradients, momenta, momentum)
        stack = torch.zeros(len(weights), *weights[0].permute(0, 2, 3, 1).shape, device=self.team.device)
        own = slice((self.team.rank - dealt) % self.team.size, None, self.team.size)
        if ahead[own]:
            matrices = torch.stack([update.permute(0, 2, 3, 1).flatten(1) for update in ahead[own]])  # as they lie
            stack.flatten(2)[own] = orthogonalise(self._blocks(matrices.to(self.dtype))).reshape(matrices.shape)
        return stack

    def _blocks(self, matrices: Tensor) -> Tensor:
        """The cost for each weight grows with the rows, so a CPU takes a large matrix some rows at a time."""
        _, rows, columns = matrices.shape
        if self.team.device.type == "cpu" and rows <= columns and rows % CPU_BLOCK_ROWS == 0:
            return matrices.view(-1, CPU_BLOCK_ROWS, columns)
        return matrices


def orthogonalise(matrices: Tensor) -> Tensor:
    """Bring the singular values of each matrix (n, rows, columns) near 1, by five Newton-Schulz steps."""
    if matrices.shape[1] > matrices.shape[2]:
        return orthogonalise(matrices.mT).mT
    x = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-12)
    # Each step multiplies x by a polynomial of its Gram matrix. For a wide x it is cheaper to multiply those
    # small factors with each other, and x once; that squares the condition number, so it takes fp32.
    if x.dtype == torch.float32 and x.shape[2] > 2 * x.shape[1]:
        gram = x @ x.mT
        product = factor = _factor(gram)
        for _ in range(4):
            gram = factor @ gram @ factor
            factor = _factor(gram)
            product = factor @ product
        return product @ x
    for _ in range(5):
        x = _factor(x @ x.mT) @ x
    return x


def _factor(gram: Tensor) -> Tensor:
    factor = torch.baddbmm(gram, gram, gram, beta=-4.775, alpha=2.0315)
    factor.diagonal(dim1=1, dim2=2).add_(3.4445)
    return factor


def make_optimizers(model: Detector, settings: Training, team: Team) -> list[torch.optim.Optimizer]:
    if settings.optimizer == "sgd":
        named = list(model.named_parameters())
        groups: list[dict[str, Any]] = [
            {"params": [p for _, p in named if p.ndim > 1], "weight_decay": settings.weight_decay},
            {"params": [p for name, p in named if p.ndim == 1 and not name.endswith("bias")]},
            {"params": [p for name, p in named if name.endswith("bias")], "warmup_from": 0.1},
        ]
        sgd = torch.optim.SGD(groups, settings.lr, settings.momentum, nesterov=True, fused=True)
        for parameter in model.parameters():
            # If fp16 skipped the first step, this would be left unwritten.
            sgd.state[parameter]["momentum_buffer"] = torch.zeros_like(parameter)
        optimizers: list[torch.optim.Optimizer] = [sgd]
    else:
        # Muon suits hidden matrices. Depthwise filters, predictors and vectors go to AdamW.
        convs = [module.conv for module in model.modules() if isinstance(module, Conv)]
        hidden: list[Tensor] = [conv.weight for conv in convs if conv.weight.shape[1] > 2 and conv.out_channels > 4]
        pretrained = model.backbone.pretrained_parameters()
        taken = {*hidden, *pretrained}
        groups = [
            {"params": [parameter for parameter in model.parameters() if parameter not in taken]},
            {"params": pretrained, "lr": PRETRAINED_LR_SHARE * settings.lr},
        ]
        adam: dict[str, Any] = {"weight_decay": 0, "fused": True, "capturable": team.device.type == "cuda"}
        warnings.filterwarnings("ignore", "This instance was constructed with capturable")  # harmless when fused
        optimizers = [
            Muon(hidden, settings, team),
            torch.optim.AdamW(groups, ADAM_LR_SHARE * settings.lr, (settings.momentum, 0.99), **adam),
        ]
    for optimizer in optimizers:
        for group in optimizer.param_groups:
            # As a tensor, the rate can change under a CUDA graph.
            group["peak_lr"], group["lr"] = group["lr"], torch.tensor(group["lr"], device=team.device)
    return optimizers


def set_rates(optimizers: Iterable[torch.optim.Optimizer], settings: Training, step: int, progress: float) -> None:
    """Warm up by steps, and then fall by the share of the budget that is spent."""
    if settings.schedule == "cosine":
        left = (1 + math.cos(math.pi * progress)) / 2
    else:
        left = min(1, (1 - progress) / (1 - FLAT_SHARE))
    warm = min(1, (step + 1) / (settings.warmup_steps + 1))
    for optimizer in optimizers:
        for group in optimizer.param_groups:
            rate = group["peak_lr"] * (settings.final_lr + (1 - settings.final_lr) * left)
            group["lr"].fill_(warm * rate + (1 - warm) * group.get("warmup_from", 0))
            if settings.optimizer == "sgd":
                group["momentum"] = warm * settings.momentum + (1 - warm) * min(0.8, settings.momentum)
