"""The training loop. Ray Train, the tests and the benchmarks all call this one."""

import ctypes
import math
import platform
import tempfile
import time
from contextlib import closing
from itertools import count
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor

from aerodet.config.plan import Plan
from aerodet.data.cache import ImageCache
from aerodet.data.dataset import Dataset
from aerodet.data.sampler import Sampler
from aerodet.errors import AerodetError
from aerodet.evaluation.protocols import Score
from aerodet.inference.folder import ModelFolder
from aerodet.inference.runtime import Sizing
from aerodet.nn.detector import Detector
from aerodet.training.calibration import calibrated
from aerodet.training.feed import Order, feed
from aerodet.training.learner import Learner
from aerodet.training.team import Team
from aerodet.training.validation import validate, watched_images

REPORT_SECONDS = (2.0, 60.0)
"""The time between reports grows with the run, so that its curves stay quick to load."""
VALIDATIONS = (4, 25)
EPOCHS_A_VALIDATION = 3
VALIDATION_SHARE = 0.05
"""Of a budget in minutes. On a GPU, an epoch of a small set is quicker than its validation."""
CHECKPOINT_SHARE = 0.02
"""Checkpoints are spaced so that they take at most this share of the time."""


class Progress(NamedTuple):
    step: int
    epoch: float
    done: float
    """The share of the budget that is spent."""
    seconds: float


class Reporter:
    """Receives what the leading worker has to tell. This one keeps nothing."""

    def metrics(self, progress: Progress, values: dict[str, float]) -> None:
        pass

    def checkpoint(self, progress: Progress, file: Path) -> None:
        """Take the file, which is deleted afterwards."""

    def flush(self) -> None:
        """Return once all that it was told is safe."""


class Trainer:
    def __init__(
        self, plan: Plan, data: Dataset, cache: Path, team: Team, reporter: Reporter, start: ModelFolder | None = None
    ) -> None:
        self.plan = plan
        self.team = team
        self.reporter = reporter
        self.learner = Learner(plan, team, start)
        images = ImageCache(data.split("train"), Sizing(**plan.sizing()), cache)
        self.sampler = Sampler(images, plan.detector.train, plan.image_size)
        self.watched = watched_images(data)
        self.seconds = 0.0
        self.watched_score: Score | None = None
        """Of the present weights, if they have been validated."""
        self._kept: Detector | None = None
        self._next_checkpoint = plan.detector.train.checkpoint_seconds
        self._reported_at = self._waited = self._validating = 0.0
        self._unreported: list[dict[str, Tensor]] = []

    def resume(self, checkpoint: Path) -> None:
        self.seconds = self._reported_at = self.learner.load(checkpoint)["seconds"]
        self._next_checkpoint += self.seconds

    @property
    def progress(self) -> Progress:
        return self._progress_at(self.learner.steps)

    def _progress_at(self, step: int) -> Progress:
        budget = self.plan.budget
        epoch = step * self.plan.crops_per_step / self.plan.crops_per_epoch
        if budget.minutes:
            done = self.seconds / (60 * budget.minutes)
        else:
            done = step / budget.steps if budget.steps else epoch / (budget.epochs or 1)
        return Progress(step, epoch, min(done, 1.0), self.seconds)

    def fit(self, until: float = 1) -> Detector:
        """Train until this share of the budget is spent, and return the averaged model."""
        _tune_process()
        started = time.monotonic() - self.seconds
        with closing(feed(self.sampler, map(self._order, count(self.learner.steps)), self.team.device)) as steps:
            while (before := self.progress).done < until:
                asked, batches = time.monotonic(), next(steps)
                self._waited += time.monotonic() - asked
                self._unreported.append(self.learner.step(batches, before.done))
                self._kept = self.watched_score = None
                # The leader's clock decides for all, so that every worker takes the same branches.
                self.seconds, self._next_checkpoint, self._validating = self.team.from_leader(
                    (time.monotonic() - started, self._next_checkpoint, self._validating)
                )
                now = self.progress
                self.learner.grow(now.done)
                validating = self._validation_is_due(before, now)
                saving = self.seconds >= self._next_checkpoint or now.done >= until
                interval = min(max(REPORT_SECONDS[0], self.seconds / 300), REPORT_SECONDS[1])
                if validating or saving or self.seconds >= self._reported_at + interval:
                    self._report_losses()
                if validating:
                    self.validate()
                    self._validating += time.monotonic() - started - self.seconds
                if saving and self.team.leads:
                    self._save()
        return self._kept_model()

    def _kept_model(self) -> Detector:
        self._kept = self._kept or calibrated(self.learner.average.model, self.plan, self.sampler.cache, self.team)
        return self._kept

    def _order(self, step: int) -> Order:
        """This worker's share of a step."""
        batch, first = self.plan.detector.train.batch, step * self.plan.crops_per_step
        starts = range(first, first + self.plan.crops_per_step, batch)
        shares = [range(start + self.team.rank, start + batch, self.team.size) for start in starts]
        return Order(shares, self._progress_at(step).done)

    def _validation_is_due(self, before: Progress, now: Progress) -> bool:
        """After epochs spread evenly over the budget, unless a budget in minutes has no time for it."""
        no_time = now.done > 1 - VALIDATION_SHARE or self._validating > VALIDATION_SHARE * now.seconds
        if int(now.epoch) == int(before.epoch) or (self.plan.budget.minutes and no_time):
            return False
        an_epoch_ago = now.done * max(0, 1 - 1 / now.epoch)
        wanted = min(max(VALIDATIONS[0], round(now.epoch / now.done / EPOCHS_A_VALIDATION)), VALIDATIONS[1])
        return int(now.done * wanted) > int(an_epoch_ago * wanted)

    def _report_losses(self) -> None:
        terms = torch.stack([torch.stack(list(step.values())) for step in self._unreported]).mean(0)
        # A loss is taken before its update, so it would not show that the last update broke the weights.
        terms = terms.where(self.learner.average.all_finite(), torch.nan)
        losses = dict(zip(self._unreported[0], self.team.total(terms).tolist(), strict=True))
        if not math.isfinite(loss := sum(losses.values())):
            raise AerodetError(
                f"{self.plan.detector.name} diverged: its loss is {loss} at step {self.learner.steps}. "
                f"Start a new run with a train.lr below {self.plan.detector.train.lr:g}."
            )
        elapsed = max(self.seconds - self._reported_at, 1e-9)
        self._report(
            {f"train/{name}_loss": value for name, value in losses.items()}
            | {
                "train/loss": loss,
                "train/lr": self.learner.optimizers[0].param_groups[0]["lr"].item(),
                "train/crops_per_second": len(self._unreported) * self.plan.crops_per_step / elapsed,
                "train/data_wait": self._waited / elapsed,
            }
        )
        self._unreported, self._reported_at, self._waited = [], self.seconds, 0.0

    def validate(self) -> Score:
        self.watched_score = result = validate(self._kept_model(), self.plan, self.watched, self.team)
        self._report({f"val/{result.protocol}/ap": result.ap, f"val/{result.protocol}/ap50": result.ap50})
        return result

    def _report(self, values: dict[str, float]) -> None:
        if self.team.leads:
            self.reporter.metrics(self.progress, values)

    def _save(self) -> None:
        began = time.monotonic()
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder, "checkpoint.safetensors")
            self.learner.save(file, {"seconds": self.seconds, "plan": self.plan.model_dump(mode="json")})
            self.reporter.checkpoint(self.progress, file)
        interval = self.plan.detector.train.checkpoint_seconds
        if interval:
            interval = max(interval, (time.monotonic() - began) / CHECKPOINT_SHARE)
        self._next_checkpoint = self.seconds + interval


def _tune_process() -> None:
    # Tiny gradients would send a CPU into its slow arithmetic for denormal numbers.
    torch.set_flush_denormal(True)
    if platform.libc_ver()[0] == "glibc":
        # Keep large freed blocks, or each step takes page faults on all of its activations anew.
        trim_threshold, mmap_threshold = -1, -3
        for option in (trim_threshold, mmap_threshold):
            ctypes.CDLL(None).mallopt(option, 2**31 - 1)
