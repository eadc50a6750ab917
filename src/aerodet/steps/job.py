"""One detector's part of a run: its folder in the store, whose key is all that steps pass to each other."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Self

from pydantic import BaseModel

from aerodet.data.dataset import Dataset, Sample
from aerodet.data.prepared import open_prepared
from aerodet.errors import AerodetError
from aerodet.evaluation.predictions import from_parquet
from aerodet.evaluation.protocols import Score
from aerodet.inference.folder import ModelFolder
from aerodet.inference.runtime import CARD_FILE, Detections
from aerodet.platform.run import Activity, Failure, PreparedData, Run, RunFolder
from aerodet.platform.workspace import Workspace


class Scores(BaseModel):
    val: list[Score]
    """The first is under the default protocol, which ranks models."""
    test: list[Score]
    confidence: float
    """Of the best F1 on val."""


class Job(RunFolder):
    def __init__(self, run: Run, detector: str) -> None:
        super().__init__(run.workspace, f"{run.key}/detectors/{detector}")
        self.run = run
        self.detector = detector
        self.checkpoints_key = f"{self.key}/checkpoints"
        self.model_key = f"{self.key}/model"
        self.picture_key = f"{self.key}/predictions.jpg"

    @classmethod
    def at(cls, key: str) -> Self:
        _, run_id, _, detector = key.split("/")
        return cls(Run(Workspace(), run_id), detector)

    @cached_property
    def tracked_id(self) -> str:
        """Of its MLflow run, a child of the pipeline's."""
        return self.workspace.tracker.child(self.run.id, self.detector)

    @cached_property
    def data(self) -> Dataset:
        return open_prepared(self.store.fetch(self.run.require(PreparedData).key))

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
        last_line = (str(error).strip().splitlines() or [""])[-1]
        cause = f"{type(error).__name__}: {last_line}"
        unforeseen = Failure(message=f"{label} failed ({cause}); the run's log has more, and the run can be resumed.")
        run.put(Failure.of(error) if isinstance(error, AerodetError) else unforeseen)
        run.workspace.tracker.set_status(run.id, "FAILED")
        raise


def with_progress(run: Run, label: str, samples: Sequence[Sample]) -> Iterator[Sample]:
    started = told = time.monotonic()
    for count, sample in enumerate(samples, 1):
        yield sample
        if (now := time.monotonic()) > told + 2:
            told, done = now, count / len(samples)
            run.put(Activity(label=label, done=done, seconds_left=(now - started) * (1 / done - 1)))
