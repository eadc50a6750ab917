"""Executes a run's pipeline, and follows it to its end."""

import subprocess
from contextlib import suppress
from pathlib import Path

from aerodet.api.display import console
from aerodet.api.follow import Follower
from aerodet.errors import AerodetError
from aerodet.platform.launch.here import LocalRun
from aerodet.platform.run import Activity, Cancellation, Failure, Record, Run

POLL_SECONDS = 1


def execute(run: Run) -> None:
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


def outcome(run: Run, kind: type[Record]) -> Record:
    """A finished run's result, with the files that it names copied to this machine."""
    result, folder = run.require(kind), LocalRun(run).folder
    folder.mkdir(parents=True, exist_ok=True)
    for name in {"picture", "report"} & kind.model_fields.keys():
        run.store.download(key := getattr(result, name), copy := folder / Path(key).name)
        setattr(result, name, str(copy))
    return result
