"""Finds and frees what no run and no model needs."""

import shutil
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path

from mlflow.entities import ViewType
from pydantic import BaseModel

from aerodet.api.runs import info_of
from aerodet.errors import UserError
from aerodet.platform.run import PreparedData, Run
from aerodet.platform.tracking import PIPELINE_TAG
from aerodet.platform.workspace import Workspace

CACHES = {"images": "decoded images", "models": "downloaded models", "store": "copies from the store"}


class Garbage(BaseModel):
    place: str
    """A folder of the store, or the path of one on this machine."""
    bytes: int
    what: str


class Collected(BaseModel):
    garbage: list[Garbage]
    freed: bool


def gc(*, confirm: bool | Callable[[list[Garbage]], bool] = False) -> Collected:
    """List what can go, and free it if `confirm` is true or, given the list, says so."""
    workspace = Workspace()
    workspace.store.probe()
    garbage = _garbage(workspace)
    if not garbage or not (confirm(garbage) if callable(confirm) else confirm):
        return Collected(garbage=garbage, freed=False)
    # Whoever confirms may take a while, and a run may have begun to need something meanwhile.
    garbage = [each for each in _garbage(workspace) if each in garbage]
    for each in garbage:
        if Path(each.place).is_absolute():
            shutil.rmtree(each.place)
        else:
            if each.place.startswith("data/"):  # first, so that a copy which is half gone does not pass for whole
                workspace.store.delete(f"{each.place}/manifest.json")
            workspace.store.delete_folder(each.place)
    return Collected(garbage=garbage, freed=True)


def _garbage(workspace: Workspace) -> list[Garbage]:
    tracked = {run.info.run_id: run for run in workspace.tracker.runs(view=ViewType.ALL)}
    deleted = {id for id, run in tracked.items() if run.info.lifecycle_stage != "active"}
    states = {id: info_of(workspace, run).state for id, run in tracked.items() if PIPELINE_TAG in run.data.tags}
    if running := [id for id, state in states.items() if state == "running" and id not in deleted]:
        raise UserError(f"The run {running[0]} is running, and may be using anything; wait for it, or cancel it.")
    versions = workspace.registry.versions()
    with_models = {version.tags.get("pipeline_run") for version in versions}
    finished = {id for id, state in states.items() if state == "finished"}

    store, sizes = workspace.store, Counter[tuple[str, str]]()
    # A run that this MLflow does not know may be another's, so it keeps all that it has.
    resumable = set()
    for key, size in store.sizes("runs").items():
        id = key.split("/")[1]
        if id in deleted and id not in with_models:
            sizes[f"runs/{id}", "a run that was deleted in MLflow"] += size
        elif id in finished | deleted and "/checkpoints/" in key:
            sizes[key[: key.index("/checkpoints/")] + "/checkpoints", "checkpoints of a finished run"] += size
        elif id not in finished | deleted:
            resumable.add(id)

    needed = {version.tags.get("data_hash") for version in versions}
    needed |= {prepared.hash for id in resumable if (prepared := Run(workspace, id).get(PreparedData))}
    pushed = b"".join(store.read(key) or b"" for key in store.keys("datasets")).decode()
    for key, size in store.sizes("data").items():
        if (hash := key.split("/")[1]) not in needed and hash not in pushed:
            sizes[f"data/{hash}", "prepared data of no model, no unfinished run and no push"] += size
    for size in store.sizes("predictions").values():
        sizes["predictions", "earlier champions' predictions, which are made again when needed"] += size
    found = [Garbage(place=place, what=what, bytes=size) for (place, what), size in sizes.items()]
    return [*found, *_cached(workspace.cache)]


def _cached(cache: Path) -> Iterator[Garbage]:
    for name, what in CACHES.items():
        if size := sum(path.stat().st_size for path in (cache / name).rglob("*") if path.is_file()):
            yield Garbage(place=str(cache / name), bytes=size, what=f"{what}, which are made again when needed")
