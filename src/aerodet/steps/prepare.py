"""Checks the data and copies it into the store."""

from aerodet.data.dataset import Dataset
from aerodet.data.prepared import MANIFEST, content_hash, open_prepared, prepared_files
from aerodet.data.summary import Summary, sample_picture
from aerodet.errors import DamagedError, UserError
from aerodet.platform.run import PreparedData, Run
from aerodet.platform.storage import Store
from aerodet.steps.job import Job, step

PROBLEMS_SHOWN = 5


def prepare(run: Run) -> list[str]:
    """Returns the key of a job for each detector."""
    with step(run, "Preparing the data"):
        request, earlier = run.training, run.get(PreparedData)
        # A resumed run keeps the data that it began with, even if the files have changed or gone.
        if not earlier or not _usable(earlier, run.store):
            with run.workspace.reader() as reader:
                data = reader.read(request.data)
                if earlier and content_hash(data) != earlier.hash:
                    raise UserError(f"The run's copy of {request.data} is damaged, and the original has changed since.")
                _check(run, data, Summary.of(data, str(request.data)))
                run.put(store_prepared(data, run.store))
        return [Job(run, config.name).key for config in request.detectors]


def store_prepared(data: Dataset, store: Store) -> PreparedData:
    """The same content is written only once."""
    prepared = PreparedData(hash=content_hash(data))
    if not _usable(prepared, store):
        for name, content in prepared_files(data):
            store.write(f"{prepared.key}/{name}", content)
        store.forget(prepared.key)
        store.delete(prepared.suspicion_key)
    return prepared


def _usable(prepared: PreparedData, store: Store) -> bool:
    """A copy that a run found damaged is read through, since the fault may have been in one machine's cache."""
    if store.read(f"{prepared.key}/{MANIFEST}") is None:
        return False
    if store.read(prepared.suspicion_key) is None:
        return True
    store.forget(prepared.key)
    try:
        for sample in open_prepared(store.fetch(prepared.key)).samples:
            sample.location.read()
    except DamagedError:
        return False
    store.delete(prepared.suspicion_key)
    return True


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
