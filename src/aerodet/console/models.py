"""The pages that compare, download, promote and try models."""

import shutil
import tempfile
from collections import defaultdict
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from fastapi import APIRouter, Depends, HTTPException, Request, Response
from fastapi.responses import FileResponse, RedirectResponse
from mlflow.entities.model_registry import ModelVersion
from starlette.background import BackgroundTask

from aerodet.api.registry import promote
from aerodet.console.guard import limited_body
from aerodet.console.site import Posted, Site, TheSite
from aerodet.errors import UserError
from aerodet.inference.draw import jpeg
from aerodet.inference.folder import ModelFolder
from aerodet.inference.runtime import ImageError, Predictor, fitted_size, opened, resize
from aerodet.platform.registry import CHAMPION, label_of
from aerodet.report.charts import LineChart
from aerodet.report.pictures import data_uri

MOST_IMAGE_BYTES = 32 * 2**20
LOWEST_CONFIDENCE = 0.02
MOST_BOXES = 3000
PREVIEW_SIDE = 1920

router = APIRouter(prefix="/models")


class Version(NamedTuple):
    number: int
    detector: str
    ap: float
    ap50: float
    latency_ms: float
    run_id: str
    created: datetime
    aliases: list[str]
    tags: dict[str, str]


@router.get("")
def listing(site: TheSite) -> Response:
    registry = site.workspace.registry
    champions = {
        model.name: registry.holder(model.name, CHAMPION) for model in registry.client.search_registered_models()
    }
    ours = {name: _version(each, []) for name, each in champions.items() if each and "detector" in each.tags}
    return site.page("models.html", champions=ours)


@router.get("/{name}")
def champion(site: TheSite, name: str) -> Response:
    return _page(site, _find(site, name))


@router.get("/{name}/{number}")
def one(site: TheSite, name: str, number: int) -> Response:
    return _page(site, _find(site, f"{name}/{number}"))


@router.post("/{name}/{number}/promote")
def make_champion(site: TheSite, name: str, number: int, posted: Posted) -> Response:
    version = _find(site, f"{name}/{number}")
    promote(label_of(version), pin="unpin" not in posted)
    return RedirectResponse(f"/models/{version.name}", 303)


@router.get("/{name}/{number}/download")
def download(site: TheSite, name: str, number: int) -> Response:
    version = _find(site, f"{name}/{number}")
    stem, scratch = f"{version.name}-{number}", Path(tempfile.mkdtemp())
    try:
        site.workspace.registry.download(version, scratch / stem)
        archive = shutil.make_archive(str(scratch / stem), "zip", scratch, stem)
    except BaseException:
        shutil.rmtree(scratch)
        raise
    return FileResponse(archive, filename=f"{stem}.zip", background=BackgroundTask(shutil.rmtree, scratch))


async def _upload(request: Request) -> bytes:
    return await limited_body(request, MOST_IMAGE_BYTES)


@router.post("/{name}/{number}/try")
def try_it(site: TheSite, name: str, number: int, image: Annotated[bytes, Depends(_upload)]) -> dict[str, Any]:
    """The picture comes back too, since browsers cannot show every format."""
    predictor = _predictor(site.workspace.registry.open(_find(site, f"{name}/{number}")).path)
    try:
        with opened(image, lambda side: max(PREVIEW_SIDE, predictor.sizing.long_side(side))) as pixels:
            found = predictor.detect(pixels, LOWEST_CONFIDENCE)[:MOST_BOXES]
            size = pixels.width, pixels.height
            preview = jpeg(resize(pixels.array, fitted_size(*size, min(PREVIEW_SIDE, max(size)))), quality=85)
    except ImageError as error:
        raise UserError(f"That file cannot be used: {error}.") from None
    return {"picture": data_uri(preview), "size": size, "detections": found.records(predictor.classes)}


@lru_cache(maxsize=2)
def _predictor(folder: Path) -> Predictor:
    return ModelFolder.open(folder).predictor()


def _find(site: Site, reference: str) -> ModelVersion:
    try:
        version = site.workspace.registry.find(reference)
    except UserError as error:
        raise HTTPException(404, str(error)) from None
    if "detector" not in version.tags:
        raise HTTPException(404, f"{label_of(version)} was not registered by aerodet.")
    return version


def _page(site: Site, shown: ModelVersion) -> Response:
    registry, aliases = site.workspace.registry, defaultdict(list)
    for alias, number in registry.client.get_registered_model(shown.name).aliases.items():
        aliases[int(number)].append(alias)
    ours = (each for each in registry.versions(shown.name) if "detector" in each.tags)
    versions = sorted((_version(each, aliases[int(each.version)]) for each in ours), reverse=True)
    points = {each.number: [(each.latency_ms, 100 * each.ap)] for each in versions}
    return site.page(
        "model.html",
        name=shown.name,
        shown=_version(shown, aliases[int(shown.version)]),
        pinned=registry.pinned(shown),
        champion=next((each.number for each in versions if CHAMPION in each.aliases), 0),
        versions=versions,
        chart=LineChart.of(points, "milliseconds an image, where it was evaluated", "AP on its own val, %"),
        most_megabytes=MOST_IMAGE_BYTES // 2**20,
        lowest=LOWEST_CONFIDENCE,
    )


def _version(version: ModelVersion, aliases: list[str]) -> Version:
    tags, created = version.tags, datetime.fromtimestamp(version.creation_timestamp / 1000, UTC)
    ap, ap50, latency = (float(tags[name]) for name in ("ap", "ap50", "latency_ms"))
    return Version(
        int(version.version), tags["detector"], ap, ap50, latency, tags["pipeline_run"], created, aliases, tags
    )
