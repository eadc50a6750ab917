"""Executes a run's pipeline, and follows it to its end. As a program, it does so for a run that the console began."""

import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from aerodet.api.display import console
from aerodet.api.follow import Follower
from aerodet.errors import AerodetError
from aerodet.platform.launch.here import LocalRun
from aerodet.platform.run import (
    BEST_FILE,
    TRIALS_FILE,
    Activity,
    Cancellation,
    Failure,
    Result,
    Run,
    Search,
    StudyResult,
    SweepResult,
)
from aerodet.platform.workspace import Workspace
from aerodet.steps.scoring import Evaluation

POLL_SECONDS = 1


def execute(run: Run) -> None:
    local, tracker = LocalRun(run), run.workspace.tracker
    how_to_resume = f"go on with `aerodet runs resume {run.id}`"
    with local.claim():
        try:
            for leftover in (Cancellation, Failure):
                run.remove(leftover)
            tracker.set_status(run.id, "RUNNING")
            run.put(Activity(label="Starting"))
            console.print(f"Run {run.id}; its log is {local.log}")
            exit_status = _follow(local)
            if exit_status is None:
                tracker.set_status(run.id, "KILLED")
                raise AerodetError(f"The run was cancelled; {how_to_resume}.")
            if exit_status:
                unexplained = f"The run ended unexpectedly{local.full_disk}; see its log, and {how_to_resume}."
                failure = run.get(Failure) or Failure(message=unexplained)
                tracker.set_status(run.id, "FAILED")
                failure.throw()
        except KeyboardInterrupt:
            tracker.set_status(run.id, "KILLED")
            console.print(f"The run was stopped; {how_to_resume}.")
            raise
        except AerodetError:
            raise
        except Exception as error:  # the store or MLflow has stayed away for longer than their clients wait
            cause = local.full_disk or f" ({type(error).__name__}: {' '.join(str(error).split())[:300]})"
            raise AerodetError(f"The run was stopped{cause}; {how_to_resume}.") from error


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


def outcome(run: Run) -> Any:
    """A finished run's result, with the files that it names copied to this machine."""
    kinds: dict[str, Any] = {"study": StudyResult, "evaluate": Evaluation}
    result, folder = run.require(kinds.get(run.pipeline, Result)), LocalRun(run).folder
    if run.pipeline == "sweep":
        files = {"trials_report": f"{run.key}/{TRIALS_FILE}", "detector_file": f"{run.key}/{BEST_FILE}"}
        result = SweepResult(**dict(result), **dict(run.require(Search)), **files)
    folder.mkdir(parents=True, exist_ok=True)
    for name in {"picture", "report", "trials_report", "detector_file"} & type(result).model_fields.keys():
        run.store.download(key := getattr(result, name), copy := folder / Path(key).name)
        setattr(result, name, str(copy))
    return result


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    execute(Run(Workspace(), sys.argv[1]))
