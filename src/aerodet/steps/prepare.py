"""Checks the data and copies it into the store."""

from aerodet.config.request import Request
from aerodet.data.dataset import Dataset
from aerodet.data.prepared import MANIFEST, content_hash, prepared_files
from aerodet.data.summary import Summary, sample_picture
from aerodet.errors import UserError
from aerodet.platform.run import PreparedData, Run
from aerodet.platform.storage import Store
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
            with run.workspace.reader() as reader:
                data = reader.read(request.data)
                _check(run, data, Summary.of(data, str(request.data)))
                run.put(store_prepared(data, run.store))
        return [Job(run, config.name).key for config in request.detectors]


def store_prepared(data: Dataset, store: Store) -> PreparedData:
    """The same content is written only once."""
    prepared = PreparedData(hash=content_hash(data))
    if store.read(f"{prepared.key}/{MANIFEST}") is None:
        for name, content in prepared_files(data):
            store.write(f"{prepared.key}/{name}", content)
    return prepared


def _check(run: Run, data: Dataset, summary: Summary) -> None:
    run.put(summary)
    data.require_usable()
    for split in ("train", "val"):
        if not any(len(sample.labels) for sample in data.split(split)):
            raise UserError(f"The {split} split holds no objects.")
    run.publish("data.jpg", sample_picture(data))

    counts = (f"{name} {each.images:,} images with {each.boxes:,} objects" for name, each in summary.splits.items())
    run.say(f"{'Generated demo data' if data.generated else f'Data ({data.format})'}: {', '.join(counts)}.")
    for sentence in [*summary.notes, *(f"{problem}." for problem in summary.problems[:PROBLEMS_SHOWN])]:
        run.say(sentence)
    if summary.problems:
        run.publish("problems.txt", "".join(f"{problem}\n" for problem in summary.problems).encode())
    if len(summary.problems) > PROBLEMS_SHOWN:
        run.say(f"All {len(summary.problems):,} problems are listed in {run.store.uri}/{run.key}/problems.txt.")
