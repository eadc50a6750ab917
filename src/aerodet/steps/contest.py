"""Decides whether a new version is better than the one that holds an alias."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from mlflow.entities.model_registry import ModelVersion

from aerodet.data.dataset import Sample
from aerodet.errors import UserError
from aerodet.evaluation.predictions import from_parquet, predict_samples, to_parquet
from aerodet.evaluation.protocols import score
from aerodet.inference.folder import ModelFolder
from aerodet.inference.runtime import Detections
from aerodet.platform.registry import Registry, label_of


class Evidence(NamedTuple):
    """The images that neither of two models was trained on, and what each found there."""

    samples: list[Sample]
    own: list[Detections]
    theirs: list[Detections]


@dataclass
class Challenger:
    version: ModelVersion
    model: ModelFolder
    samples: Sequence[Sample]
    classes: Sequence[str]
    predictions: Sequence[Detections]
    registry: Registry
    say: Callable[[str], None]
    data_hash: str | None = None
    """Of the prepared data, if the samples are its val split."""
    _verdicts: dict[str, bool] = field(default_factory=dict)

    def beats(self, holder: ModelVersion) -> bool:
        """By a higher coco500 AP on the same val images, less any that either model was trained on."""
        if holder.version not in self._verdicts:  # one version often holds several aliases
            try:
                self._verdicts[holder.version] = self._is_better(holder)
            except UserError as reason:
                self._verdicts[holder.version] = False
                self.say(
                    f"{label_of(self.version)} cannot be compared with {label_of(holder)}, which keeps its place. "
                    f"{reason} To use the new model anyway: aerodet promote {label_of(self.version)}"
                )
        return self._verdicts[holder.version]

    def evidence(self, holder: ModelVersion) -> Evidence:
        rival = self.registry.open(holder)
        if set(rival.plan.classes) != set(self.model.plan.classes):
            raise UserError("Their classes differ.")
        seen = self.model.trained_on() | rival.trained_on()
        fair = [index for index, sample in enumerate(self.samples) if sample.digest not in seen]
        if not fair:
            raise UserError("Every val image is one that one of them was trained on.")
        theirs = self._predictions_of(holder, rival)
        return Evidence([self.samples[i] for i in fair], [self.predictions[i] for i in fair], [theirs[i] for i in fair])

    def _predictions_of(self, holder: ModelVersion, rival: ModelFolder) -> list[Detections]:
        """Made once for each version and data, since its own run or an earlier contest may have saved them."""
        store, key = self.registry.store, f"predictions/{holder.run_id}/{self.data_hash}.parquet"
        if self.data_hash:
            same_data = holder.tags["data_hash"] == self.data_hash
            if saved := (same_data and store.read(holder.tags["predictions"])) or store.read(key):
                return from_parquet(saved)
        found = list(predict_samples(rival.predictor(), self.samples, self.classes))
        if self.data_hash:
            store.write(key, to_parquet(self.samples, found))
        return found

    def _is_better(self, holder: ModelVersion) -> bool:
        samples, *predictions = self.evidence(holder)
        own, theirs = (score(samples, found, self.classes) for found in predictions)
        if len(samples) < len(self.samples) or holder.tags["data_hash"] != self.data_hash:
            self.say(
                f"On the {len(samples):,} val images that neither was trained on, {label_of(self.version)} has "
                f"AP {100 * own.ap:.1f} and {label_of(holder)} has {100 * theirs.ap:.1f} ({own.protocol})."
            )
        return own.ap > theirs.ap
