"""Checks the data and copies it into the store."""

import shlex
import tempfile
from pathlib import Path

from aerodet.config.detectors import parse_settings
from aerodet.config.request import Request
from aerodet.data.dataset import Dataset
from aerodet.data.prepared import MANIFEST, content_hash, prepared_files
from aerodet.data.source import locate, read_source
from aerodet.errors import UserError
from aerodet.platform.run import PreparedData, Run
from aerodet.platform.workspace import Workspace
from aerodet.steps.common import step_of

PROBLEMS_SHOWN = 5


def open_run(
    data: str, detectors: str, epochs: int, minutes: float, workers: int, recipe: str, settings: str, name: str
) -> str:
    """Make a run of the pipeline's form, where 0 and the empty text stand for inputs that were left out."""
    request = Request.checked(
        locate(data, ("train", "val")),
        detectors=detectors,
        epochs=epochs or None,
        minutes=minutes or None,
        workers=workers or None,
        recipe=recipe,
        settings=parse_settings(shlex.split(settings)),
        name=name or None,
    )
    workspace = Workspace()
    workspace.store.probe()
    return Run.create(workspace, request).id


def prepare(run_id: str) -> tuple[str, list[str]]:
    """Returns the prepared data's key in the store, and the detectors to train on it."""
    with step_of(run_id, "Preparing the data") as run:
        request = run.require(Request)
        # A resumed run keeps the data that it began with, even if the files have changed or gone.
        if not (prepared := run.get(PreparedData)):
            with tempfile.TemporaryDirectory() as scratch:
                prepared = PreparedData(key=_store(run, read_source(request.data, Path(scratch))))
            run.put(prepared)
        return prepared.key, [config.name for config in request.detectors]


def _store(run: Run, data: Dataset) -> str:
    for split in ("train", "val"):
        if not any(len(sample.boxes) for sample in data.split(split)):
            raise UserError(f"The {split} split holds no objects.")
    counts = (f"{split} {n['images']:,} images with {n['boxes']:,} objects" for split, n in data.counts().items())
    run.say(f"{'Generated demo data' if data.generated else 'Data'}: {', '.join(counts)}.")
    if data.problems:
        key = f"{run.key}/problems.txt"
        run.store.write(key, "".join(f"{problem}\n" for problem in data.problems).encode())
        for problem in data.problems[:PROBLEMS_SHOWN]:
            run.say(f"{problem}.")
        if len(data.problems) > PROBLEMS_SHOWN:
            run.say(f"All {len(data.problems):,} problems are listed in {run.store.uri}/{key}.")

    key = f"data/{content_hash(data)}"
    if run.store.read(f"{key}/{MANIFEST}") is None:
        for name, content in prepared_files(data):
            run.store.write(f"{key}/{name}", content)
    return key
