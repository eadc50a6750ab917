"""One detector's part of a run: its folder in the store, whose key is all that steps pass to each other."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Self

from pydantic import BaseModel

from aerodet.data.dataset import Dataset
from aerodet.data.prepared import open_prepared
from aerodet.errors import AerodetError
from aerodet.evaluation.protocols import Score
from aerodet.inference.folder import ModelFolder
from aerodet.inference.runtime import CARD_FILE
from aerodet.platform.run import Activity, Failure, PreparedData, Run, RunFolder
from aerodet.platform.workspace import Workspace


class Scores(BaseModel):
    coco500: Score
    coco: Score


class Job(RunFolder):
    def __init__(self, run: Run, detector: str) -> None:
        super().__init__(run.workspace, f"{run.key}/detectors/{detector}")
        self.run = run
        self.detector = detector
        self.checkpoints_key = f"{self.key}/checkpoints"
        self.model_key = f"{self.key}/model"
        self.predictions_key = f"{self.key}/predictions.parquet"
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
