"""A model with everything that changes as it learns, and the step that changes it."""

from bisect import bisect_right
from collections.abc import Sequence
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
from aerodet.nn.growth import halved, widen
from aerodet.nn.layers import Conv
from aerodet.nn.transfer import transfer
from aerodet.training.average import Average
from aerodet.training.checkpoint import read_checkpoint, write_checkpoint
from aerodet.training.optim import make_optimizers, set_rates
from aerodet.training.replay import Replayer
from aerodet.training.team import Team

MAX_GRADIENT_NORM = 10.0
NORM_SETTLING_STEPS = 323
"""Batch norm's momentum falls from 1 to 0.03 over these, or a short run would keep its untrained statistics."""


class Learner:
    def __init__(self, plan: Plan, team: Team, start: ModelFolder | None = None) -> None:
        self.plan = plan
        self.settings = settings = plan.detector.train
        self.team = team
        self.steps = 0
        self.grown_at: list[int] = []
        """The steps after which the width was doubled."""
        self.scaler = torch.GradScaler(team.device.type, enabled=settings.precision == "fp16")
        model = self._fresh_model()
        for layer in model.modules():
            if isinstance(layer, Conv):
                nn.init.constant_(layer.norm.bias, settings.norm_bias)
        if start:
            transfer(start.detector(), start.plan.classes, model, plan.classes)
        else:
            model.backbone.load_pretrained()
        self._adopt(model)

    def _fresh_model(self) -> Detector:
        torch.manual_seed(self.settings.seed)
        config = halved(self.plan.detector, len(self.settings.growth) - len(self.grown_at))
        return Detector(config, len(self.plan.classes)).to(self.team.device)

    def _adopt(self, model: Detector) -> None:
        plan, settings, team = self.plan, self.settings, self.team
        self.model = model
        team.share(model.parameters())
        self._compiled = torch.compile(model, dynamic=False) if settings.compile else model
        self._replayer = Replayer(team) if settings.cuda_graphs and team.device.type == "cuda" else None
        self.average = Average(self.model, settings.average_ramp)
        self.optimizers = make_optimizers(self.model, settings, team)
        self.loss = DetectionLoss(
            plan.detector.loss,
            self.model.head,
            image_size=plan.image_size,
            crop=settings.crop,
            batch=settings.batch,
            total=team.total,
        )
        self._norms = [module for module in self.model.modules() if isinstance(module, nn.BatchNorm2d)]

    @property
    def age(self) -> int:
        """Steps at the present width. A wider model warms up, settles and is averaged anew."""
        return self.steps - max(self.grown_at, default=0)

    def grow(self, progress: float) -> None:
        """Double the width as often as is due once this share of the budget is spent."""
        while len(self.grown_at) < bisect_right(self.settings.growth, progress):
            self.grown_at.append(self.steps)
            widen(self.average.model, wide := self._fresh_model())
            self._adopt(wide)

    def step(self, batches: Sequence[Batch], progress: float) -> dict[str, Tensor]:
        """One update from this worker's share of each batch. Returns its part of each loss term."""
        set_rates(self.optimizers, self.settings, self.age, progress)
        self._set_norms(progress)
        if self._replayer and self._steady:
            terms = self._replayer.run(self._update, batches, variant=self._norms[0].training)
        else:
            terms = self._update(batches)
        self.steps += 1
        self.average.update(self.age)
        return terms

    @property
    def _steady(self) -> bool:
        """Whether the momenta have their last values, which compiled and replayed steps hold as constants."""
        return self.age >= (self.settings.warmup_steps if self._replayer else NORM_SETTLING_STEPS)

    def _set_norms(self, progress: float) -> None:
        frozen = progress >= self.settings.freeze_norms and self.age >= NORM_SETTLING_STEPS
        if frozen and self._norms[0].training:
            self.team.share(self.model.buffers())  # or each worker would train a network of its own
        momentum = 10 / ((NORM_SETTLING_STEPS if self._steady else min(self.age, NORM_SETTLING_STEPS)) + 10)
        for norm in self._norms:
            norm.training, norm.momentum = not frozen, momentum

    def _update(self, batches: Sequence[Batch]) -> dict[str, Tensor]:
        terms = self.compute_gradients(batches)
        for optimizer in self.optimizers:
            self.scaler.unscale_(optimizer)
        if self.settings.optimizer == "muon":
            nn.utils.clip_grad_norm_(self.model.parameters(), MAX_GRADIENT_NORM, foreach=True)
        for optimizer in self.optimizers:
            self.scaler.step(optimizer)
        self.scaler.update()
        return terms

    def compute_gradients(self, batches: Sequence[Batch]) -> dict[str, Tensor]:
        self.model.zero_grad()
        network = self._compiled if self._steady else self.model
        mean: dict[str, Tensor] = {}
        for batch in batches:
            images, targets = batch.on(self.team.device)
            with autocast(self.team.device, self.settings.precision):
                raw = network(images)
            terms = self.loss(raw, targets)
            self.scaler.scale(torch.stack(list(terms.values())).sum()).backward()
            mean = {name: mean.get(name, 0) + term.detach() / len(batches) for name, term in terms.items()}
        self.team.add_gradients(self.model.parameters())
        return mean

    def save(self, path: Path, facts: dict[str, Any]) -> None:
        parts = {"model": self.model.state_dict(), "average": self.average.model.state_dict()}
        for index, optimizer in enumerate(self.optimizers):
            state = optimizer.state_dict()["state"]
            parts[f"optimizer{index}"] = {f"{key}/{name}": state[key][name] for key in state for name in state[key]}
        own = {"steps": self.steps, "grown_at": self.grown_at, "scaler": self.scaler.state_dict()}
        write_checkpoint(path, parts, facts | own)

    def load(self, path: Path) -> dict[str, Any]:
        """Restore a saved state, and return the facts that were saved with it."""
        parts, facts = read_checkpoint(path)
        if (grown_at := facts.pop("grown_at")) != self.grown_at:
            self.grown_at = grown_at
            self._adopt(self._fresh_model())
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
