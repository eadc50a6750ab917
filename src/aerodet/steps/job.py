"""A training's folder in the store, whose key is all that steps pass to each other, and what every step does."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Self

from pydantic import BaseModel

from aerodet.data.dataset import Dataset, Sample
from aerodet.data.prepared import open_prepared
from aerodet.errors import AerodetError, DamagedError
from aerodet.evaluation.predictions import from_parquet
from aerodet.evaluation.protocols import Score
from aerodet.inference.folder import ModelFolder
from aerodet.inference.runtime import CARD_FILE, Detections
from aerodet.platform.run import Activity, Failure, PreparedData, Run, RunFolder


class Scores(BaseModel):
    val: list[Score]
    """The first is under the default protocol, which ranks models."""
    test: list[Score]
    confidence: float
    """Of the best F1 on val."""
    seconds_an_image: float


class TrainingFolder(RunFolder):
    def __init__(self, run: Run, key: str, label: str) -> None:
        super().__init__(run.workspace, f"{run.key}/{key}")
        self.run = run
        self.label = label
        self.checkpoints_key = f"{self.key}/checkpoints"

    @cached_property
    def tracked_id(self) -> str:
        """Of its MLflow run, a child of the pipeline's."""
        return self.workspace.tracker.child(self.run.id, self.label)

    @cached_property
    def data(self) -> Dataset:
        return open_prepared(self.store.fetch(self.run.require(PreparedData).key))


class TrialFolder(TrainingFolder):
    def __init__(self, run: Run, number: int) -> None:
        super().__init__(run, f"trials/{number:04}", f"trial {number}")


class Job(TrainingFolder):
    """One detector's way to a registered model."""

    def __init__(self, run: Run, detector: str) -> None:
        super().__init__(run, f"detectors/{detector}", detector)
        self.model_key = f"{self.key}/model"
        self.picture_key = f"{self.key}/predictions.jpg"

    @classmethod
    def at(cls, key: str) -> Self:
        return cls(Run.at(key), key.split("/")[3])

    @property
    def trained(self) -> bool:
        return self.store.read(f"{self.model_key}/{CARD_FILE}") is not None

    def predictions_key(self, split: str = "val") -> str:
        return f"{self.key}/{split}-predictions.parquet"

    def predictions(self) -> list[Detections]:
        """On val, as the evaluate step saved them."""
        return from_parquet(self.store.read(self.predictions_key()) or b"")

    def model(self) -> ModelFolder:
        return ModelFolder.open(self.store.fetch(self.model_key))


@contextmanager
def step(run: Run, label: str) -> Iterator[None]:
    """Shows what the run is doing, and records why if that fails."""
    run.put(Activity(label=label))
    try:
        yield
    except Exception as error:
        run.put(failure_of(explained(error, label), run))
        run.workspace.tracker.set_status(run.id, "FAILED")
        raise


def explained(error: Exception, what: str) -> AerodetError:
    if isinstance(error, AerodetError):
        return error
    last_line = (str(error).strip().splitlines() or [""])[-1]
    cause = f"{type(error).__name__}: {last_line}"
    return AerodetError(f"{what} failed ({cause}); the run's log has more, and the run can be resumed.")


def failure_of(error: AerodetError, run: Run) -> Failure:
    """Damage also leaves a mark on the prepared data, which the next run on it then checks and mends."""
    if isinstance(error, DamagedError) and (prepared := run.get(PreparedData)):
        run.store.write(prepared.suspicion_key, b"")
    return Failure.of(error)


def with_progress(run: Run, label: str, samples: Sequence[Sample]) -> Iterator[Sample]:
    started = told = time.monotonic()
    for count, sample in enumerate(samples, 1):
        yield sample
        if (now := time.monotonic()) > told + 2:
            told, done = now, count / len(samples)
            run.put(Activity(label=label, done=done, seconds_left=(now - started) * (1 / done - 1)))
