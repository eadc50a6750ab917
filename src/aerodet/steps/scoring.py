"""Scores a model or a tool's results on one split. `aerodet eval` and the evaluate pipeline share this."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from aerodet.data.dataset import SPLITS, Dataset, Sample
from aerodet.errors import UserError
from aerodet.evaluation.predictions import predict_samples, seconds_an_image
from aerodet.evaluation.protocols import Score, check_protocol, score, usual_protocols
from aerodet.evaluation.results import read_results
from aerodet.inference.folder import ModelFolder
from aerodet.inference.runtime import Detections
from aerodet.report.entrant import Entrant

PROBLEMS_SHOWN = 5


class Evaluation(Score):
    """The score under the protocol that was asked for, or the default one."""

    split: str
    generated_data: bool
    others: list[Score]
    """Under the data's own protocol, where none was asked for."""
    run_id: str | None = None
    report: str | None = None


def check_choices(split: str | None, protocol: str | None) -> None:
    if split not in (None, *SPLITS):
        raise UserError(f"There is no split {split!r}; choose from {', '.join(SPLITS)}.")
    if protocol is not None:
        check_protocol(protocol)


def splits_to_read(split: str | None) -> tuple[str, ...]:
    """Data that names one of these need not have its training images read."""
    return ("val", "test") if split is None else () if split == "train" else (split,)


@dataclass
class Scoring:
    data: Dataset
    split: str
    samples: list[Sample]
    protocol: str | None
    warn: Callable[[str], None]

    @classmethod
    def of(cls, data: Dataset, split: str | None, protocol: str | None, warn: Callable[[str], None]) -> "Scoring":
        """Without a split: the data's own val, else its test, else all its images."""
        data.require_usable()
        for problem in data.problems[:PROBLEMS_SHOWN]:
            warn(f"{problem}.")
        if len(data.problems) > PROBLEMS_SHOWN:
            warn(f"`aerodet check` lists all {len(data.problems):,} problems.")
        named = [name for name in data.splits if name == "test" or (name == "val" and not data.made_val)]
        split = split or next(iter(named), None)
        return cls(data, split or "all", data.split(split) if split else data.samples, protocol, warn)

    def of_results(self, path: Path) -> Entrant:
        return self._entrant(path.name, read_results(path, self.data, self.samples, self.warn))

    def of_model(self, name: str, model: ModelFolder, shown: Callable[[Sequence[Sample]], Iterable[Sample]]) -> Entrant:
        trained_on = model.trained_on()
        unseen = [sample for sample in self.samples if sample.digest not in trained_on]
        if seen := len(self.samples) - len(unseen):
            sentence = f"The model was trained on {seen:,} of the {len(self.samples):,} images"
            if self.split == "all" and unseen:
                self.samples, sentence = unseen, f"{sentence}, which were left out"
            self.warn(f"{sentence}.")
        predictor = model.predictor()
        predictions = list(predict_samples(predictor, shown(self.samples), self.data.classes))
        if unknown := [name for name in self.data.classes if name not in model.plan.classes]:
            self.warn(f"The model does not know {', '.join(unknown)}, whose objects count as missed; see --class.")
        timed = seconds_an_image(predictor, self.samples)
        return replace(self._entrant(name, predictions), model=model, seconds_an_image=timed)

    def evaluation(self, entrant: Entrant) -> Evaluation:
        first, *others = entrant.scores
        return Evaluation(**dict(first), split=self.split, generated_data=self.data.generated, others=others)

    def _entrant(self, name: str, predictions: list[Detections]) -> Entrant:
        protocols = [self.protocol] if self.protocol else usual_protocols(self.data)
        scores = [score(self.samples, predictions, self.data.classes, protocol) for protocol in protocols]
        return Entrant(name, self.samples, self.data.classes, predictions, scores)
