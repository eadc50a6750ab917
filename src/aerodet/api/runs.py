"""Starting, listing, resuming and cancelling runs of the train pipeline."""

import subprocess
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel

from aerodet.api.display import console
from aerodet.api.follow import Follower
from aerodet.config.request import DEFAULT_DETECTORS, Request
from aerodet.data.source import locate
from aerodet.errors import AerodetError, UserError
from aerodet.platform.launch.here import LocalRun
from aerodet.platform.run import Activity, Cancellation, Failure, Result, Run
from aerodet.platform.workspace import Workspace
from aerodet.steps.begin import begin

State = Literal["running", "finished", "failed", "cancelled", "interrupted"]

POLL_SECONDS = 1
CANCEL_SECONDS = 30
_STATES: dict[str, State] = {"FINISHED": "finished", "FAILED": "failed", "KILLED": "cancelled"}


class RunInfo(BaseModel):
    run_id: str
    state: State
    name: str
    detectors: str
    started: datetime


def run(
    data: str | Path,
    *,
    detectors: str | Sequence[str] = DEFAULT_DETECTORS,
    epochs: int | None = None,
    minutes: float | None = None,
    workers: int | None = None,
    recipe: str = "fast",
    settings: Mapping[str, Any] | None = None,
    name: str | None = None,
) -> Result:
    """Prepare the data, train and evaluate each detector, register them, and wait for the end.

    The budget, in epochs or in minutes, is each detector's. `settings` holds dotted keys, as `--set` takes them.
    """
    request = Request.checked(
        locate(data, ("train", "val")),
        detectors=detectors,
        epochs=epochs,
        minutes=minutes,
        workers=workers,
        recipe=recipe,
        settings=settings,
        name=name,
    )
    return _execute(begin(request))


def runs() -> list[RunInfo]:
    """Newest first."""
    return _list(Workspace())


def resume(run_id: str) -> Result:
    """Go on from the run's last checkpoints. A finished run gives its result again."""
    found, state = _find(run_id)
    if state == "running":
        raise UserError(f"The run {found.id} is still running.")
    return _result(found) if state == "finished" else _execute(found)


def cancel(run_id: str) -> RunInfo:
    """Stop a run, and wait until it has. It can be resumed."""
    found, state = _find(run_id)
    if state not in ("running", "interrupted"):
        raise UserError(f"The run {found.id} is not running: its state is {state}.")
    found.put(Cancellation())
    deadline = time.monotonic() + CANCEL_SECONDS
    while state == "running" and time.monotonic() < deadline:
        time.sleep(POLL_SECONDS)
        state = _info(found).state
    if state in ("running", "interrupted"):  # nobody is executing it, so nobody else will record its end
        found.workspace.tracker.set_status(found.id, "KILLED")
    return _info(found)


def _list(workspace: Workspace) -> list[RunInfo]:
    infos = []
    for tracked in workspace.tracker.runs():
        info = tracked.info
        state = _STATES.get(info.status)
        infos.append(
            RunInfo(
                run_id=info.run_id,
                state=state or ("interrupted" if LocalRun(Run(workspace, info.run_id)).abandoned else "running"),
                name=info.run_name,
                detectors=tracked.data.params.get("detectors", ""),
                started=datetime.fromtimestamp(info.start_time / 1000, UTC),
            )
        )
    return infos


def _info(run: Run) -> RunInfo:
    return next(info for info in _list(run.workspace) if info.run_id == run.id)


def _find(prefix: str) -> tuple[Run, State]:
    workspace = Workspace()
    workspace.store.probe()
    matches = [info for info in _list(workspace) if prefix and info.run_id.startswith(prefix)]
    if len(matches) != 1:
        raise UserError(f"{len(matches) or 'No'} runs have an id that starts with {prefix!r}; see `aerodet runs list`.")
    found = Run(workspace, matches[0].run_id)
    found.require(Request)
    return found, matches[0].state


def _execute(run: Run) -> Result:
    local, tracker = LocalRun(run), run.workspace.tracker
    how_to_resume = f"go on with `aerodet runs resume {run.id}`"
    with local.claim():
        for leftover in (Activity, Cancellation, Failure):
            run.remove(leftover)
        tracker.set_status(run.id, "RUNNING")
        console.print(f"Run {run.id}; its log is {local.log}")
        try:
            exit_status = _follow(local)
        except KeyboardInterrupt:
            tracker.set_status(run.id, "KILLED")
            console.print(f"The run was stopped; {how_to_resume}.")
            raise
        if exit_status is None:
            tracker.set_status(run.id, "KILLED")
            raise AerodetError(f"The run was cancelled; {how_to_resume}.")
        if exit_status:
            tracker.set_status(run.id, "FAILED")
            unexplained = Failure(message=f"The run ended unexpectedly; see its log, and {how_to_resume}.")
            (run.get(Failure) or unexplained).throw()
    return _result(run)


def _follow(local: LocalRun) -> int | None:
    """The pipeline's exit status, or None if it was cancelled."""
    follower = Follower(local.run)
    with local.executing() as process, follower.bar:
        while True:
            with suppress(subprocess.TimeoutExpired):
                process.wait(POLL_SECONDS)
            follower.refresh()
            if process.returncode is not None or local.run.get(Cancellation):
                return process.returncode


def _result(run: Run) -> Result:
    """With the picture copied to this machine."""
    result = run.require(Result)
    picture = LocalRun(run).folder / Path(result.picture).name
    picture.parent.mkdir(parents=True, exist_ok=True)
    run.store.download(result.picture, picture)
    return result.model_copy(update={"picture": str(picture)})
