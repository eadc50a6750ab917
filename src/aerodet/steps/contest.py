"""Decides whether a new version is better than the one that holds an alias."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from mlflow.entities.model_registry import ModelVersion

from aerodet.data.dataset import Dataset
from aerodet.errors import UserError
from aerodet.evaluation.predictions import predict_samples
from aerodet.evaluation.protocols import score
from aerodet.inference.folder import ModelFolder
from aerodet.inference.runtime import Detections
from aerodet.platform.registry import Registry


@dataclass
class Challenger:
    version: ModelVersion
    model: ModelFolder
    data: Dataset
    predictions: Sequence[Detections]
    """On the data's val split."""
    registry: Registry
    say: Callable[[str], None]
    _verdicts: dict[str, bool] = field(default_factory=dict)

    def beats(self, holder: ModelVersion) -> bool:
        """By a higher coco500 AP on the same val images, less any that either model was trained on."""
        if holder.version not in self._verdicts:  # one version often holds several aliases
            try:
                own, theirs = self._scores(holder)
                self._verdicts[holder.version] = own > theirs
            except UserError as reason:
                self._verdicts[holder.version] = False
                self.say(
                    f"{_label(self.version)} cannot be compared with {_label(holder)}, which keeps its place. {reason} "
                    f"To use the new model anyway: aerodet promote {_label(self.version)}"
                )
        return self._verdicts[holder.version]

    def _scores(self, holder: ModelVersion) -> tuple[float, float]:
        rival = self.registry.open(holder)
        if set(rival.plan.classes) != set(self.model.plan.classes):
            raise UserError("Their classes differ.")
        val, seen = self.data.split("val"), self.model.trained_on() | rival.trained_on()
        fair = [index for index, sample in enumerate(val) if sample.digest not in seen]
        if len(fair) == len(val) and holder.tags["data_hash"] == self.version.tags["data_hash"]:
            return float(self.version.tags["ap"]), float(holder.tags["ap"])
        if not fair:
            raise UserError("Every val image is one that one of them was trained on.")

        samples, classes = [val[index] for index in fair], self.data.classes
        own = score(samples, [self.predictions[index] for index in fair], classes)
        theirs = score(samples, list(predict_samples(rival.predictor(), samples, classes)), classes)
        self.say(
            f"On the {len(fair):,} val images that neither was trained on, {_label(self.version)} has "
            f"AP {100 * own.ap:.1f} and {_label(holder)} has {100 * theirs.ap:.1f} ({own.protocol})."
        )
        return own.ap, theirs.ap


def _label(version: ModelVersion) -> str:
    return f"{version.name}/{version.version}"
