"""Listing, following, resuming and cancelling runs, here or on a Kubeflow host."""

import re
import time
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Any, Literal

from mlflow.entities import Run as Tracked
from mlflow.exceptions import MlflowException
from pydantic import BaseModel

from aerodet.api import cluster
from aerodet.api.execution import POLL_SECONDS, execute, outcome
from aerodet.api.follow import Follower
from aerodet.api.training import Host
from aerodet.config.plan import Plan
from aerodet.config.request import Request
from aerodet.errors import AerodetError, UserError
from aerodet.platform.launch.here import LocalRun
from aerodet.platform.launch.kubeflow import Kubeflow
from aerodet.platform.run import Cancellation, Failure, Run
from aerodet.platform.tracking import KUBEFLOW_TAG, PIPELINE_TAG
from aerodet.platform.workspace import Workspace
from aerodet.steps.forms import RESUME
from aerodet.steps.job import Job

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
    kubeflow_run: str | None = None
    """Its latest run on Kubeflow, unless it has been executed here."""


def runs(*, host: Host = None) -> list[RunInfo]:
    """Newest first."""
    if host:
        return [_remote_info(remote) for remote in Kubeflow.of(host).runs()]
    workspace = Workspace()
    return [info_of(workspace, tracked) for tracked in workspace.tracker.runs()]


def follow(run_id: str, *, host: Host = None) -> Any:
    """Show a run until it ends, and return its result. Interrupting this leaves the run alone."""
    if host:
        return cluster.follow(Kubeflow.of(host), _find_remote(Kubeflow.of(host), run_id).run_id)
    run, info = _find(run_id)
    follower = Follower(run, from_start=True)
    with follower.bar:
        follower.refresh()
        while info.state == "running":
            time.sleep(POLL_SECONDS)
            info = current_info(run)
            follower.refresh()
    if info.state != "finished":
        (run.get(Failure) or Failure(message=f"The run's state is {info.state}.")).throw()
    return outcome(run)


def resume(run_id: str, *, workers: int | None = None, host: Host = None) -> Any:
    """Go on from the run's last checkpoints, perhaps on another number of workers. A finished run gives its result."""
    if host:
        kubeflow = Kubeflow.of(host)
        earlier = _find_remote(kubeflow, run_id)
        if workers is not None:
            _set_workers(cluster.shared_run(Workspace(), earlier.run_id), workers)
        return cluster.follow(kubeflow, resubmit(kubeflow, earlier))
    run, info = _find(run_id)
    if info.state == "running":
        raise UserError(f"The run {run.id} is still running.")
    if info.state != "finished":
        if workers is not None:
            _set_workers(run, workers)
        execute(run)
    return outcome(run)


def cancel(run_id: str, *, host: Host = None) -> RunInfo:
    """Stop a run, and wait until it has. It can be resumed."""
    run, info = (None, _find_remote(Kubeflow.of(host), run_id)) if host else _find(run_id)
    if info.state not in ("running", "interrupted"):
        raise UserError(f"The run {info.run_id} is not running: its state is {info.state}.")
    if host:
        Kubeflow.of(host).cancel(info.run_id)
        if shared := cluster.shared_run(Workspace(), info.run_id):  # no pod may be alive to record it
            shared.workspace.tracker.set_status(shared.id, "KILLED")
        return info.model_copy(update={"state": "cancelled"})
    if info.kubeflow_run:
        raise UserError(f"The run {info.run_id} is on Kubeflow; cancel it there, or give --host.")
    assert run
    run.put(Cancellation())
    deadline = time.monotonic() + CANCEL_SECONDS
    while info.state == "running" and time.monotonic() < deadline:
        time.sleep(POLL_SECONDS)
        info = current_info(run)
    if info.state in ("running", "interrupted"):  # nobody is executing it, so nobody else will record its end
        run.workspace.tracker.set_status(run.id, "KILLED")
    return current_info(run)


def resubmit(kubeflow: Kubeflow, earlier: RunInfo) -> str:
    """Returns Kubeflow's id of the run that goes on."""
    if earlier.state == "running":
        raise UserError(f"The run {earlier.run_id} is still running.")
    return kubeflow.submit(earlier.pipeline, earlier.name, {RESUME: earlier.run_id})


def info_of(workspace: Workspace, tracked: Tracked) -> RunInfo:
    info, local = tracked.info, LocalRun(Run(workspace, tracked.info.run_id))
    kubeflow_run = tracked.data.tags.get(KUBEFLOW_TAG)
    return RunInfo(
        run_id=info.run_id,
        state=_STATES.get(info.status) or ("interrupted" if local.abandoned else "running"),
        pipeline=tracked.data.tags[PIPELINE_TAG],
        name=info.run_name,
        detectors=tracked.data.params.get("detectors", ""),
        started=datetime.fromtimestamp(info.start_time / 1000, UTC),
        kubeflow_run=None if kubeflow_run and local.log.exists() else kubeflow_run,
    )


def _set_workers(run: Run | None, workers: int) -> None:
    if run is None:
        raise UserError("Changing the workers needs the cluster's AERODET_STORE and MLFLOW_TRACKING_URI.")
    if not isinstance(request := run.request, Request) or workers < 1:
        raise UserError(f"The run {run.id} cannot have {workers} workers.")
    for plan in filter(None, [run.get(Plan), *(Job(run, config.name).get(Plan) for config in request.detectors)]):
        if plan.detector.train.batch < workers:
            raise UserError(f"train.batch is {plan.detector.train.batch}, too few crops for {workers} workers.")
    run.ask(request.model_copy(update={"workers": workers}))


def current_info(run: Run) -> RunInfo:
    try:
        tracked = run.workspace.tracker.client.get_run(run.id)
    except MlflowException as error:
        if error.error_code != "RESOURCE_DOES_NOT_EXIST":
            raise AerodetError(f"MLflow cannot be asked for the run {run.id} ({error.message}).") from None
        tracked = None
    if tracked is None or PIPELINE_TAG not in tracked.data.tags:
        raise UserError(f"There is no run {run.id}; see `aerodet runs list`.")
    return info_of(run.workspace, tracked)


def _find(prefix: str) -> tuple[Run, RunInfo]:
    workspace = Workspace()
    workspace.store.probe()
    run = Run(workspace, prefix if re.fullmatch(r"[0-9a-f]{32}", prefix) else _only(runs(), prefix).run_id)
    return run, current_info(run)


def _find_remote(kubeflow: Kubeflow, prefix: str) -> RunInfo:
    if re.fullmatch(r"[0-9a-f]{32}", prefix):  # the id that MLflow and the console show
        prefix = _find(prefix)[1].kubeflow_run or prefix
    return _remote_info(kubeflow.run(prefix)) if len(prefix) == 36 else _only(runs(host=kubeflow), prefix)


def _remote_info(remote: Any) -> RunInfo:
    pipeline, _, name = remote.display_name.partition(": ")
    form = (remote.runtime_config and remote.runtime_config.parameters) or {}
    if not name:  # it was started from Kubeflow's UI, and only its inputs tell its kind
        kinds = {"space": "sweep", "study": "study", "model": "evaluate"}
        pipeline, name = next((kinds[key] for key in kinds if key in form), "train"), pipeline
    return RunInfo(
        run_id=remote.run_id,
        state=cluster.STATES.get(remote.state, "running"),
        pipeline=pipeline,
        name=name,
        detectors=form.get("detectors") or form.get("detector", ""),
        started=remote.created_at,
        kubeflow_run=remote.run_id,
    )


def _only(infos: Iterable[RunInfo], prefix: str) -> RunInfo:
    matches = [info for info in infos if prefix and info.run_id.startswith(prefix)]
    if len(matches) != 1:
        raise UserError(f"{len(matches) or 'No'} runs have an id that starts with {prefix!r}; see `aerodet runs list`.")
    return matches[0]
