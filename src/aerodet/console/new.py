"""The pages that start a run, a sweep or a study."""

import shlex
from functools import cache
from typing import Any, Literal

from fastapi import APIRouter, Response
from fastapi.responses import RedirectResponse

from aerodet.api import cluster
from aerodet.api.data import check
from aerodet.assets import MODELS, names_in
from aerodet.config.detectors import flatten, load_detector
from aerodet.console.form import Form
from aerodet.console.site import Posted, Site, TheSite
from aerodet.errors import UserError
from aerodet.platform.launch.here import LocalRun
from aerodet.report.pictures import data_uri
from aerodet.steps.begin import begin
from aerodet.steps.forms import keywords_of, request_of

Pipeline = Literal["train", "sweep", "study"]

RECENT_RUNS = 30

router = APIRouter(prefix="/new")


@router.get("/{pipeline}")
def blank(site: TheSite, pipeline: Pipeline) -> Response:
    return _page(site, Form(pipeline, {}))


@router.post("/{pipeline}")
def filled(site: TheSite, pipeline: Pipeline, posted: Posted) -> Response:
    """`action` is start, check for the data's check, or anything else just to see the mistakes and the command."""
    form = Form(pipeline, posted)
    form.check(data_is_here=not site.kubeflow)
    summary = picture = None
    try:
        if posted.get("action") == "check" and "data" not in form.errors:
            summary = check(form.values["data"])
            picture = summary.picture and data_uri(site.workspace.home.joinpath(summary.picture).read_bytes())
        elif posted.get("action") == "start" and not form.errors:
            return RedirectResponse(_start(site, form), 303)
    except UserError as error:
        form.errors["data" if posted["action"] == "check" else "start"] = str(error)
    return _page(site, form, summary, picture)


def _start(site: Site, form: Form) -> str:
    if site.kubeflow:
        options = keywords_of(form.pipeline, form.values)
        return f"/kubeflow/{cluster.submit(site.kubeflow, form.pipeline, options.pop('data'), options)}"
    LocalRun(run := begin(request_of(form.pipeline, form.values))).detach()
    return f"/runs/{run.id}"


def _page(site: Site, form: Form, summary: Any = None, picture: str | None = None) -> Response:
    workspace, words = site.workspace, form.command
    if site.kubeflow:
        words += [
            "--host",
            site.kubeflow.url,
            *["--namespace", site.kubeflow.namespace or ""] * bool(site.kubeflow.namespace),
        ]
    recent = [run.data.params.get("data", "demo") for run in workspace.tracker.runs(RECENT_RUNS)]
    pushed = [f"{workspace.store.uri}/{key}" for key in workspace.store.keys("datasets")]
    return site.page(
        "new.html",
        422 if form.errors else 200,
        form=form,
        command=shlex.join(words),
        known_data=list(dict.fromkeys([*recent, *pushed, "demo"])),
        detectors=_settings(),
        summary=summary,
        picture=picture,
    )


@cache
def _settings() -> dict[str, list[str]]:
    """The keys that each detector takes."""
    keys = {name: flatten(load_detector(name)) for name in names_in(MODELS)}
    return {name: [key for key in own if not key.startswith(("name", "paper"))] for name, own in keys.items()}
