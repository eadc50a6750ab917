"""What the steps share."""

from collections.abc import Iterator
from contextlib import contextmanager

from pydantic import BaseModel

from aerodet.data.dataset import Dataset
from aerodet.data.prepared import open_prepared
from aerodet.errors import AerodetError
from aerodet.evaluation.protocols import Score
from aerodet.inference.folder import ModelFolder
from aerodet.platform.run import Activity, Failure, Run, RunFolder
from aerodet.platform.workspace import Workspace

PREDICTIONS_FILE = "predictions.parquet"
PICTURE_FILE = "predictions.jpg"


class Scores(BaseModel):
    coco500: Score
    coco: Score


@contextmanager
def step_of(run_id: str, label: str) -> Iterator[Run]:
    """Opens the run, and records why if the step fails."""
    run = Run(Workspace(), run_id)
    run.put(Activity(label=label))
    try:
        yield run
    except Exception as error:
        last_line = (str(error).strip().splitlines() or [""])[-1]
        unforeseen = Failure(message=f"{label} failed ({type(error).__name__}: {last_line}).")
        run.put(Failure.of(error) if isinstance(error, AerodetError) else unforeseen)
        run.workspace.tracker.set_status(run.id, "FAILED")
        raise


def load_data(run: Run, key: str) -> Dataset:
    return open_prepared(run.store.fetch(key))


def model_key(folder: RunFolder) -> str:
    return f"{folder.key}/model"


def load_model(folder: RunFolder) -> ModelFolder:
    return ModelFolder.open(folder.store.fetch(model_key(folder)))
