"""The pages that show, cancel and resume runs."""

import io
import mimetypes
from pathlib import Path

from fastapi import APIRouter, HTTPException, Response
from fastapi.responses import RedirectResponse
from rich.text import Text

from aerodet.api import cluster, runs
from aerodet.console.progress import curves_of, steps_of, trials_of
from aerodet.console.site import Site, TheSite
from aerodet.errors import UserError
from aerodet.platform.launch.here import LocalRun
from aerodet.platform.run import BEST_FILE, REPORT_FILE, TRIALS_FILE, Activity, Failure, Result, Run, StudyResult

PAGE_RUNS = 50
NOTES_SHOWN = 30
LOG_BYTES = 16_000
FILES = {
    REPORT_FILE: "Report",
    TRIALS_FILE: "Sweep report",
    BEST_FILE: "Best settings",
    "problems.txt": "Data problems",
}

router = APIRouter()


@router.get("/")
def listing(site: TheSite, page: str | None = None) -> Response:
    tracked = site.workspace.tracker.runs(PAGE_RUNS, page)
    infos = [runs.info_of(site.workspace, each) for each in tracked]
    activities = {i.run_id: Run(site.workspace, i.run_id).get(Activity) for i in infos if i.state == "running"}
    token = tracked.token.decode() if isinstance(tracked.token, bytes) else tracked.token
    return site.page("runs.html", runs=infos, activities=activities, older=token, newer=bool(page))


@router.get("/runs/{run_id}")
def one(site: TheSite, run_id: str) -> Response:
    run, info = _find(site, run_id)
    activity, trials = run.get(Activity), trials_of(run)
    waiting = info.state == "running" and bool(activity and activity.label == "Waiting")
    present = {Path(key).name for key in run.store.keys(run.key)}
    return site.page(
        "run.html",
        info=info,
        request=run.request,
        activity=activity if info.state == "running" else None,
        waiting=waiting,
        steps=steps_of(run, info.state, begun=not waiting),
        failure=run.get(Failure) if info.state == "failed" else None,
        result=run.get(Result),
        table=run.get(StudyResult),
        trials=trials,
        curves=curves_of(run, trials),
        files={name: title for name, title in FILES.items() if name in present},
        notes=[(run.store.read(key) or b"").decode() for key in run.note_keys()[-NOTES_SHOWN:]],
        log=_tail(LocalRun(run).log),
    )


@router.get("/runs/{run_id}/files/{name}")
def file(site: TheSite, run_id: str, name: str) -> Response:
    run, _ = _find(site, run_id)
    if name not in FILES or (content := run.store.read(f"{run.key}/{name}")) is None:
        raise HTTPException(404, "The run has no such file.")
    # Others can write to a shared store, so its pages get no access to the console.
    sandbox = {"Content-Security-Policy": "sandbox; default-src 'none'; img-src data:; style-src 'unsafe-inline'"}
    kind = mimetypes.guess_type(name)[0] if name.endswith(".html") else "text/plain"
    return Response(content, media_type=kind, headers=sandbox)


@router.post("/runs/{run_id}/cancel")
def cancel(site: TheSite, run_id: str) -> Response:
    run, info = _find(site, run_id)
    runs.cancel(run.id, host=site.kubeflow if info.kubeflow_run else None)
    return RedirectResponse(f"/runs/{run.id}", 303)


@router.post("/runs/{run_id}/resume")
def resume(site: TheSite, run_id: str) -> Response:
    run, info = _find(site, run_id)
    if info.state in ("running", "finished"):
        raise UserError(f"The run is {info.state}.")
    if site.kubeflow:
        return RedirectResponse(f"/kubeflow/{runs.resubmit(site.kubeflow, info)}", 303)
    LocalRun(run).detach()
    return RedirectResponse(f"/runs/{run.id}", 303)


@router.get("/kubeflow/{kubeflow_run}")
def queued(site: TheSite, kubeflow_run: str) -> Response:
    """A run on a cluster has no page of its own until its first pod has started."""
    if run := cluster.shared_run(site.workspace, kubeflow_run):
        return RedirectResponse(f"/runs/{run.id}", 303)
    if not site.kubeflow:
        raise HTTPException(404)
    state = cluster.STATES.get(site.kubeflow.run(kubeflow_run).state)
    return site.page("queued.html", state=state, link=site.kubeflow.link(kubeflow_run))


def _find(site: Site, run_id: str) -> tuple[Run, runs.RunInfo]:
    try:
        run = Run(site.workspace, run_id)
        return run, runs.current_info(run)
    except UserError:
        raise HTTPException(404, "There is no such run.") from None


def _tail(log: Path) -> str:
    if not log.exists():
        return ""
    with log.open("rb") as file:
        file.seek(max(0, file.seek(0, io.SEEK_END) - LOG_BYTES))
        return Text.from_ansi(file.read().decode(errors="replace")).plain
