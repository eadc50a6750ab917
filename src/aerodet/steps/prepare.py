"""Checks the data and copies it into the store."""

import tempfile
from pathlib import Path

from aerodet.config.request import Request
from aerodet.data.dataset import Dataset
from aerodet.data.prepared import MANIFEST, content_hash, prepared_files
from aerodet.data.source import read_source
from aerodet.errors import UserError
from aerodet.platform.run import PreparedData, Run
from aerodet.platform.workspace import Workspace
from aerodet.steps.job import Job, step

PROBLEMS_SHOWN = 5


def prepare(run_id: str) -> list[str]:
    """Returns the key of a job for each detector."""
    run = Run(Workspace(), run_id)
    with step(run, "Preparing the data"):
        request = run.require(Request)
        # A resumed run keeps the data that it began with, even if the files have changed or gone.
        if not run.get(PreparedData):
            with tempfile.TemporaryDirectory() as scratch:
                run.put(_store(run, read_source(request.data, Path(scratch))))
        return [Job(run, config.name).key for config in request.detectors]


def _store(run: Run, data: Dataset) -> PreparedData:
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

    prepared = PreparedData(hash=content_hash(data))
    if run.store.read(f"{prepared.key}/{MANIFEST}") is None:
        for name, content in prepared_files(data):
            run.store.write(f"{prepared.key}/{name}", content)
    return prepared
