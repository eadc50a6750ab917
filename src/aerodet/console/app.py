"""Puts the console together, and serves it on loopback."""

import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, RedirectResponse
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

from aerodet.console import models, new, runs
from aerodet.console.guard import Guard, token_of
from aerodet.console.site import Site
from aerodet.errors import AerodetError, UserError
from aerodet.platform.launch.kubeflow import Kubeflow
from aerodet.platform.servers import HOST, MlflowViewer
from aerodet.platform.workspace import Workspace


def make_app(site: Site, token: str) -> FastAPI:
    tracker = site.workspace.tracker
    viewer = MlflowViewer(site.workspace.home, site.workspace.child_environment())

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        yield
        viewer.stop()

    app = FastAPI(openapi_url=None, lifespan=lifespan)
    app.state.site = site
    app.middleware("http")(Guard(token))
    app.mount("/static", StaticFiles(directory=Path(__file__).with_name("static")))
    for pages in (runs, new, models):
        app.include_router(pages.router)

    @app.get("/mlflow")
    def mlflow(run: str = "", model: str = "") -> Response:
        address = None if tracker.has_server else viewer.address()
        return RedirectResponse(tracker.link(run, model, address), 303)

    def explain(request: Request, error: Exception) -> Response:
        status, message = 400 if isinstance(error, UserError) else 500, str(error)
        if isinstance(error, HTTPException | RequestValidationError):
            status, message = getattr(error, "status_code", 404), getattr(error, "detail", "Not Found")
        if request.headers.get("accept") == "application/json":
            return JSONResponse({"error": message}, status)
        return site.page("error.html", status, message=message)

    for kind in (AerodetError, HTTPException, RequestValidationError):
        app.add_exception_handler(kind, explain)
    return app


def listen(port: int) -> socket.socket:
    try:
        return socket.create_server((HOST, port))
    except (OSError, OverflowError) as error:
        raise UserError(f"The port {port} cannot be used ({error}); choose another with --port.") from None


class Console:
    def __init__(self, port: int, kubeflow: Kubeflow | None) -> None:
        workspace = Workspace()
        workspace.store.probe()
        if kubeflow and not workspace.has_servers:
            raise UserError(
                "The console shows a cluster's runs from its servers; set AERODET_STORE and MLFLOW_TRACKING_URI."
            )
        token = token_of(workspace.home)
        self._app = make_app(Site(workspace, kubeflow), token)
        self._socket = listen(port)
        self.url = f"http://{HOST}:{self._socket.getsockname()[1]}/?token={token}"

    def serve(self) -> None:
        # The access log would hold the token.
        config = uvicorn.Config(self._app, log_level="warning", access_log=False, timeout_graceful_shutdown=3)
        uvicorn.Server(config).run([self._socket])
