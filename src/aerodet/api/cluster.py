"""Pipelines on a Kubeflow host: compiling, uploading, submitting and following."""

import hashlib
import time
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import yaml
from pydantic import BaseModel

from aerodet.api.display import console
from aerodet.api.execution import outcome
from aerodet.api.follow import Follower
from aerodet.assets import MODELS, SPACES, STUDIES, names_in
from aerodet.config.data import DEMO, Data, DataSpec
from aerodet.config.experiments import Study, Sweep
from aerodet.errors import AerodetError, UserError
from aerodet.files import staged
from aerodet.platform.launch.compiled import NAMES, for_cluster
from aerodet.platform.launch.kubeflow import Kubeflow
from aerodet.platform.launch.manifest import DATA_MOUNT
from aerodet.platform.run import Failure, Run
from aerodet.platform.workspace import Workspace
from aerodet.steps.forms import REQUEST_MAKERS, settings_text

POLL_SECONDS = 3
STATES = {"SUCCEEDED": "finished", "FAILED": "failed", "SKIPPED": "failed", "CANCELED": "cancelled"}


class Finished(BaseModel):
    """All that is known of a host's run without its store and its MLflow."""

    run_id: str
    state: str
    link: str


def compile(image: str, out: str | Path = ".", *, data_claim: str | None = None) -> list[Path]:
    """Write each pipeline as `aerodet-NAME.yaml`, for this image and, mounted at /data, this volume claim."""
    files = {Path(out).expanduser().resolve() / f"aerodet-{name}.yaml": name for name in NAMES}
    for file, name in files.items():
        text = for_cluster(name, image, data_claim)
        with staged(file) as path:
            path.write_text(text)
    return list(files)


def upload(image: str, host: str | Kubeflow, *, data_claim: str | None = None) -> dict[str, str]:
    """Add the pipelines to a host, or a new version of those that have changed. Returns each one's newest version."""
    kubeflow = Kubeflow.of(host)
    return {name: kubeflow.upload(name, for_cluster(name, image, data_claim)) for name in NAMES}


def submit(kubeflow: Kubeflow, pipeline: str, data: Data, options: Mapping[str, Any]) -> str:
    """Check the request here, and start it there as the pipeline's form. Returns Kubeflow's id of the run."""
    request = REQUEST_MAKERS[pipeline](data=data, **options)
    form = {key: value for key, value in options.items() if value is not None}
    form |= {"data": _shared_data(request.data), "settings": settings_text(options.get("settings") or {})}
    if isinstance(request, Sweep):
        form["detector"] = _shared_detector(options.get("detector") or request.space.detector)
        if form["space"] not in names_in(SPACES):
            del form["space"]
            form["own_space"] = yaml.safe_dump(request.space.model_dump(mode="json"))
    elif isinstance(request, Study):
        if form["study"] not in names_in(STUDIES):
            del form["study"]
            form["own_study"] = yaml.safe_dump(request.table.model_dump(mode="json"))
    else:
        given = form["detectors"].split(",") if isinstance(form["detectors"], str) else form["detectors"]
        form["detectors"] = ",".join(_shared_detector(str(name).strip()) for name in given if name)
    if pipeline != "study":
        form["name"] = request.name
    return kubeflow.submit(pipeline, request.name, form)


def follow(kubeflow: Kubeflow, kubeflow_run: str) -> Any:
    """Wait for the end. Where this workspace has the cluster's store and MLflow, it shows what a local run would."""
    workspace, follower, shown = Workspace(), None, set()
    console.print(f"Run {kubeflow_run}: {kubeflow.link(kubeflow_run)}")
    bar = ExitStack()
    try:
        while True:
            remote = kubeflow.run(kubeflow_run)
            for task in (remote.run_details and remote.run_details.task_details) or []:
                if (line := f"{task.display_name}: {str(task.state).lower()}") not in shown and "driver" not in line:
                    console.print(line)
                    shown.add(line)
            if not follower and (found := shared_run(workspace, kubeflow_run)):
                follower = Follower(found, from_start=True)
                bar.enter_context(follower.bar)
            if follower:
                follower.refresh()
            if state := STATES.get(remote.state):
                break
            time.sleep(POLL_SECONDS)
    except KeyboardInterrupt:
        console.print(f"The run goes on; stop it with `aerodet runs cancel {kubeflow_run} --host {kubeflow.url}`.")
        raise
    finally:
        bar.close()
    if state == "finished":
        return (
            outcome(follower.run)
            if follower
            else Finished(run_id=kubeflow_run, state=state, link=kubeflow.link(kubeflow_run))
        )
    if state == "failed" and follower and (failure := follower.run.get(Failure)):
        failure.throw()
    raise AerodetError(f"The run has ended as {state}; see {kubeflow.link(kubeflow_run)}")


def shared_run(workspace: Workspace, kubeflow_run: str) -> Run | None:
    run_id = workspace.has_servers and workspace.tracker.run_of_kubeflow(kubeflow_run)
    return Run(workspace, run_id) if run_id else None


def _shared_data(spec: DataSpec) -> str:
    for source in spec.sources:
        if not (source.remote or source.path == DEMO or source.path.startswith(f"{DATA_MOUNT}/")):
            raise UserError(
                f"The cluster cannot read {source.path}; upload it with `aerodet data push`, and give the URI that "
                f"it prints. A path on the cluster's volume starts with {DATA_MOUNT}/."
            )
    if spec == DataSpec.of(spec.sources[0].path):
        return spec.sources[0].path
    return _stored(f"{spec.name}.yaml", yaml.safe_dump(spec.model_dump(mode="json")).encode())


def _shared_detector(detector: str) -> str:
    if detector in names_in(MODELS):
        return detector
    return _stored("detector.yaml", Path(detector).expanduser().read_bytes())


def _stored(name: str, content: bytes) -> str:
    store = Workspace().store
    if not store.uri.startswith("s3://"):
        raise UserError(f"{name} has to reach the cluster through its store; set AERODET_STORE and its keys.")
    store.probe()
    store.write(key := f"files/{hashlib.sha256(content).hexdigest()[:16]}/{name}", content)
    return f"{store.uri}/{key}"
