"""A model with everything that changes as it learns, and the step that changes it."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from aerodet.config.plan import Plan
from aerodet.data.batch import Batch
from aerodet.inference.folder import ModelFolder
from aerodet.inference.pytorch import autocast
from aerodet.losses.detection import DetectionLoss
from aerodet.nn.detector import Detector
from aerodet.nn.layers import Conv
from aerodet.nn.transfer import transfer
from aerodet.training.average import Average
from aerodet.training.checkpoint import read_checkpoint, write_checkpoint
from aerodet.training.optim import make_optimizers, set_rates
from aerodet.training.team import Team

MAX_GRADIENT_NORM = 10.0
NORM_SETTLING_STEPS = 323
"""Batch norm's momentum falls from 1 to 0.03 over these, or a short run would keep its untrained statistics."""


class Learner:
    def __init__(self, plan: Plan, team: Team, start: ModelFolder | None = None) -> None:
        self.settings = settings = plan.detector.train
        self.team = team
        self.steps = 0
        torch.manual_seed(settings.seed)
        self.model = Detector(plan.detector, len(plan.classes)).to(team.device)
        for layer in self.model.modules():
            if isinstance(layer, Conv):
                nn.init.constant_(layer.norm.bias, settings.norm_bias)
        if start:
            transfer(start.detector(), start.plan.classes, self.model, plan.classes)
        else:
            self.model.backbone.load_pretrained()
        self.replica = team.replicate(self.model)
        self._compiled = _compile(self.replica, team.device) if settings.compile else self.replica
        self.average = Average(self.model, settings.average_ramp)
        self.optimizers = make_optimizers(self.model, settings, team)
        self.scaler = torch.GradScaler(team.device.type, enabled=settings.precision == "fp16")
        self.loss = DetectionLoss(
            plan.detector.loss,
            self.model.head,
            image_size=plan.image_size,
            crop=settings.crop,
            batch=settings.batch,
            total=team.total,
        )
        self._norms = [module for module in self.model.modules() if isinstance(module, nn.BatchNorm2d)]

    def step(self, batches: Sequence[Batch], progress: float) -> dict[str, Tensor]:
        """One update from this worker's share of each batch. Returns its part of each loss term."""
        set_rates(self.optimizers, self.settings, self.steps, progress)
        for norm in self._norms:
            norm.momentum = 10 / (min(self.steps, NORM_SETTLING_STEPS) + 10)
        terms = self.compute_gradients(batches)

        for optimizer in self.optimizers:
            self.scaler.unscale_(optimizer)
        if self.settings.optimizer == "muon":
            nn.utils.clip_grad_norm_(self.model.parameters(), MAX_GRADIENT_NORM, foreach=True)
        for optimizer in self.optimizers:
            self.scaler.step(optimizer)
        self.scaler.update()
        self.steps += 1
        self.average.update(self.steps)
        return terms

    def compute_gradients(self, batches: Sequence[Batch]) -> dict[str, Tensor]:
        self.model.zero_grad()
        # A compiled graph holds the momentum as a constant, so it takes over once that has settled.
        network = self._compiled if self.steps >= NORM_SETTLING_STEPS else self.replica
        mean: dict[str, Tensor] = {}
        for batch in batches:
            images, targets = batch.on(self.team.device)
            wait_for_more = self.team.size > 1 and batch is not batches[-1]
            with self.replica.no_sync() if wait_for_more else nullcontext():  # type: ignore[operator]
                with autocast(self.team.device, self.settings.precision):
                    raw = network(images)
                terms = self.loss(raw, targets)
                # The workers' gradients get averaged, but their parts of the loss add up.
                self.scaler.scale(torch.stack(list(terms.values())).sum() * self.team.size).backward()
            mean = {name: mean.get(name, 0) + term.detach() / len(batches) for name, term in terms.items()}
        return mean

    def save(self, path: Path, facts: dict[str, Any]) -> None:
        parts = {"model": self.model.state_dict(), "average": self.average.model.state_dict()}
        for index, optimizer in enumerate(self.optimizers):
            state = optimizer.state_dict()["state"]
            parts[f"optimizer{index}"] = {f"{key}/{name}": state[key][name] for key in state for name in state[key]}
        write_checkpoint(path, parts, facts | {"steps": self.steps, "scaler": self.scaler.state_dict()})

    def load(self, path: Path) -> dict[str, Any]:
        """Restore a saved state, and return the facts that were saved with it."""
        parts, facts = read_checkpoint(path)
        self.model.load_state_dict(parts["model"])
        self.average.model.load_state_dict(parts["average"])
        for index, optimizer in enumerate(self.optimizers):
            parameters = [parameter for group in optimizer.param_groups for parameter in group["params"]]
            state: dict[int, dict[str, Tensor]] = {}
            for path_in_state, tensor in parts.get(f"optimizer{index}", {}).items():
                key, name = path_in_state.split("/")
                # Fused optimisers need a state in its parameter's memory layout, which the file does not keep.
                value = torch.empty_like(parameters[int(key)]).copy_(tensor) if tensor.ndim else tensor
                state.setdefault(int(key), {})[name] = value
            optimizer.load_state_dict(optimizer.state_dict() | {"state": state})
        self.scaler.load_state_dict(facts.pop("scaler"))
        self.steps = facts.pop("steps")
        return facts


def _compile(module: nn.Module, device: torch.device) -> Callable[[Tensor], Tensor]:
    # Crops have one shape for the whole run, so on a GPU the graph can be replayed as a CUDA graph.
    return torch.compile(module, dynamic=False, mode="reduce-overhead" if device.type == "cuda" else None)
