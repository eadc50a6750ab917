"""The training loss of a batch."""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor

from aerodet.config.schema import Loss
from aerodet.data.batch import Targets
from aerodet.losses.assign import Matches, aligned, all_candidates, ota
from aerodet.losses.grid import Grid, rows
from aerodet.losses.iou import box_loss, focal_factor
from aerodet.nn.heads import Head
from aerodet.nn.points import log_likelihood

OBJECTNESS_BALANCE = (4.0, 1.0, 0.4)


class DetectionLoss:
    """Gives this worker's part of each term: the parts of all workers add up to the loss of the whole batch.

    `total` sums a tensor over the workers. Means are taken over the whole batch's positives through it, so
    neither the number of workers nor the way that objects fall among them changes the gradient.
    """

    def __init__(
        self,
        config: Loss,
        head: Head,
        *,
        image_size: int,
        crop: int,
        batch: int,
        total: Callable[[Tensor], Tensor] = lambda local: local,
    ) -> None:
        self.config = config
        self.head = head
        self.image_size = image_size
        self.batch = batch
        self.total = total
        self.grid = grid = Grid.of(head, crop)
        self.levels = len(head.strides)
        balance = grid.priors.new_tensor(OBJECTNESS_BALANCE[: self.levels])
        self.objectness_weights = (balance / grid.level.bincount())[grid.level]

    def __call__(self, raw: Tensor, targets: Targets) -> dict[str, Tensor]:
        raw = raw.float()
        with torch.no_grad():
            matches = self._assign(raw, targets)
            ignored = self.grid.touched_by(targets.ignored)
        labels = targets.labels.flatten()[matches.box].clamp(min=0)
        matched = rows(raw, matches.prediction)
        predicted = self.head.boxes(matched, rows(self.grid.priors, matches.prediction % raw.shape[1]))
        misfit, ious = box_loss(self.config.iou, predicted, rows(targets.boxes, matches.box), self.image_size)
        box = misfit * focal_factor(self.config.iou, ious, self.config.gamma)
        # An object that is labelled inside an ignored region still counts; only the background there does not.
        counted = _raised((~ignored).float(), matches, (matches.weight > 0).float())

        if self.config.assign == "aligned":
            return self._aligned_terms(raw, matched, matches, labels, box, counted)
        return self._anchor_terms(raw, matched, matches, labels, box, counted, quality=1 - misfit.detach())

    def _assign(self, raw: Tensor, targets: Targets) -> Matches:
        if self.config.assign == "all":
            return all_candidates(self.grid, targets.boxes, targets.labels)
        assign = ota if self.config.assign == "ota" else aligned
        return assign(self.head, self.grid, raw, targets.boxes, targets.labels)

    def _anchor_terms(
        self,
        raw: Tensor,
        matched: Tensor,
        matches: Matches,
        labels: Tensor,
        box: Tensor,
        counted: Tensor,
        quality: Tensor,
    ) -> dict[str, Tensor]:
        level = self.grid.level[matches.prediction % raw.shape[1]]
        positives = self.total(raw.new_zeros(self.levels).index_add_(0, level, matches.weight))
        mean = self.batch * matches.weight / positives.clamp(min=1)[level]

        class_logits = matched[..., 5:]
        wrong_class = F.softplus(class_logits).sum(-1) - class_logits.gather(-1, labels[..., None])[..., 0]

        objectness = raw[..., 4]
        # Zero is the starting value, which also keeps a negative quality out.
        target = _raised(torch.zeros_like(counted), matches, quality * matches.weight)
        wrong_objectness = F.binary_cross_entropy_with_logits(objectness, target, reduction="none") * counted

        gain = 3 / self.levels
        area = (self.image_size / 640) ** 2
        return {
            "box": gain * self.config.box * (box * mean).sum(),
            # The mean over the classes, times the gain's factor of classes / 80.
            "cls": gain * self.config.cls / 80 * (wrong_class * mean).sum(),
            "obj": gain * self.config.obj * area * (wrong_objectness * self.objectness_weights).sum(),
        }

    def _aligned_terms(
        self, raw: Tensor, matched: Tensor, matches: Matches, labels: Tensor, box: Tensor, counted: Tensor
    ) -> dict[str, Tensor]:
        # Cross-entropy is softplus(logit) − target × logit, and nearly all targets are zero.
        objectness = (F.softplus(raw[..., 4]) * counted).sum() - (matched[..., 4] * matches.weight).sum()
        wrong_class = -log_likelihood(matched, labels)
        weight = self.total(matches.weight.sum()).clamp(min=1)
        return {
            "box": self.config.box * (box * matches.weight).sum() / weight,
            "cls": self.config.cls * (wrong_class * matches.weight).sum() / weight,
            "obj": self.config.obj * objectness / weight,
        }


def _raised(dense: Tensor, matches: Matches, values: Tensor) -> Tensor:
    """`dense` (batch, predictions), with each matched prediction's entry raised to the pair's value."""
    return dense.flatten().scatter_reduce_(0, matches.prediction, values, "amax").view_as(dense)
