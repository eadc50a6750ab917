"""A pipeline's form: the keywords of the Python API as flat values, with 0 or a blank for what is left out."""

import json
import os
import re
import shlex
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from aerodet.config.detectors import parse_settings
from aerodet.config.experiments import Study, Sweep
from aerodet.config.request import Request
from aerodet.data.source import recognisable
from aerodet.errors import UserError
from aerodet.platform.run import Run
from aerodet.platform.workspace import Workspace

Form = Mapping[str, Any]

REQUEST_MAKERS: dict[str, Callable[..., Request]] = {"train": Request.checked, "sweep": Sweep.of, "study": Study.of}
_URI = re.compile(r"s3://[^\s,]+")
RESUME = "resume_run_id"
UNCHANGED = "default"
"""A drop-down's entry for leaving it out."""


def keywords_of(pipeline: str, form: Form) -> dict[str, Any]:
    given = {key: value for key, value in form.items() if value is False or value not in (0, "", UNCHANGED)}
    given.pop(RESUME, None)
    try:
        given["settings"] = parse_settings(shlex.split(given.get("settings", "")))
    except ValueError as error:
        raise UserError(f"The settings cannot be read ({error}).") from None
    for key in ("own_space", "own_study") & given.keys():
        given[key.removeprefix("own_")] = given.pop(key)
    return {"data": "", **({"detectors": ""} if pipeline == "train" else {})} | given


def request_of(pipeline: str, form: Form) -> Request:
    given = keywords_of(pipeline, form)
    with tempfile.TemporaryDirectory() as scratch:
        for key in ("detectors", "detector", "space", "study") & given.keys():
            given[key] = re.sub(_URI, lambda uri: str(Workspace().download(uri[0], Path(scratch))), given[key])
        return REQUEST_MAKERS[pipeline](**given | {"data": recognisable(given["data"])})


def settings_text(settings: Mapping[str, Any]) -> str:
    texts = {key: value if isinstance(value, str) else json.dumps(value) for key, value in settings.items()}
    return shlex.join(f"{key}={text}" for key, text in texts.items())


def open_run(pipeline: str, form: Form, kubeflow_run: str, link_file: str) -> Run:
    """The run that the form resumes, or that an earlier attempt of this step began, or else a new one."""
    workspace, on_kubeflow = Workspace(), "KFP_POD_NAME" in os.environ
    wanted = form[RESUME].strip()
    if on_kubeflow:
        wanted = workspace.tracker.run_of_kubeflow(wanted or kubeflow_run) or wanted
    run = Run(workspace, wanted) if wanted else _begin(pipeline, form)
    if run.pipeline != pipeline:
        raise UserError(f"The run {run.id} belongs to the {run.pipeline} pipeline.")
    if on_kubeflow:
        workspace.tracker.tie_to_kubeflow(run.id, kubeflow_run)
        workspace.tracker.set_status(run.id, "RUNNING")
        Path(link_file).write_text(f"[The run {run.id} in MLflow]({workspace.tracker.link(run.id)})\n")
    return run


def _begin(pipeline: str, form: Form) -> Run:
    from aerodet.steps.begin import begin, begin_assessment  # a run that is resumed need not wait for MLflow's import

    if pipeline != "evaluate":
        return begin(request_of(pipeline, form))
    split, protocol = (None if form[key] == UNCHANGED else form[key] for key in ("split", "protocol"))
    return begin_assessment(form["data"], form["model"], split, protocol)
