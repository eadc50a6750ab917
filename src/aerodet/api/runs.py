"""Starting, listing, resuming and cancelling runs."""

import time
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import Any, Literal

from pydantic import BaseModel

from aerodet.api.execution import POLL_SECONDS, execute, outcome
from aerodet.config.data import Data
from aerodet.config.request import DEFAULT_DETECTORS, Request
from aerodet.data.source import recognisable
from aerodet.errors import UserError
from aerodet.platform.launch.here import LocalRun
from aerodet.platform.run import Cancellation, Result, Run
from aerodet.platform.tracking import PIPELINE_TAG
from aerodet.platform.workspace import Workspace
from aerodet.steps.begin import begin
from aerodet.steps.scoring import Evaluation

State = Literal["running", "finished", "failed", "cancelled", "interrupted"]

CANCEL_SECONDS = 30
_STATES: dict[str, State] = {"FINISHED": "finished", "FAILED": "failed", "KILLED": "cancelled"}


class RunInfo(BaseModel):
    run_id: str
    state: State
    pipeline: str
    name: str
    detectors: str
    started: datetime


def run(
    data: Data,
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
        recognisable(data),
        detectors=detectors,
        epochs=epochs,
        minutes=minutes,
        workers=workers,
        recipe=recipe,
        settings=settings,
        name=name,
    )
    execute(started := begin(request))
    return outcome(started, Result)


def runs() -> list[RunInfo]:
    """Newest first."""
    return _list(Workspace())


def resume(run_id: str) -> Result | Evaluation:
    """Go on from the run's last checkpoints. A finished run gives its result again."""
    found, state = _find(run_id)
    if state == "running":
        raise UserError(f"The run {found.id} is still running.")
    kind = Result if found.pipeline == "train" else Evaluation
    if state != "finished":
        execute(found)
    return outcome(found, kind)  # type: ignore[return-value]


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
                pipeline=tracked.data.tags[PIPELINE_TAG],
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
    return Run(workspace, matches[0].run_id), matches[0].state
