"""What every page shares."""

from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import parse_qs

import jinja2
from fastapi import Depends, Request
from fastapi.responses import HTMLResponse

from aerodet.console.guard import limited_body
from aerodet.platform.launch.kubeflow import Kubeflow
from aerodet.platform.workspace import Workspace
from aerodet.report.templates import TEMPLATES

MOST_FORM_BYTES = 2**20

_TEMPLATES = TEMPLATES.overlay(
    loader=jinja2.ChoiceLoader([jinja2.FileSystemLoader(Path(__file__).with_name("templates")), TEMPLATES.loader])  # type: ignore[list-item]
)
_TEMPLATES.filters["duration"] = lambda seconds: str(timedelta(seconds=round(seconds)))
_TEMPLATES.filters["moment"] = lambda moment: f"{moment.astimezone():%Y-%m-%d %H:%M}"


@dataclass(frozen=True)
class Site:
    workspace: Workspace
    kubeflow: Kubeflow | None

    def page(self, template: str, status: int = 200, **values: Any) -> HTMLResponse:
        return HTMLResponse(_TEMPLATES.get_template(template).render(kubeflow=self.kubeflow, **values), status)


def _site(request: Request) -> Site:
    return request.app.state.site


async def _posted(request: Request) -> dict[str, str]:
    """A name that comes several times, as those of checkboxes do, gets its values joined by commas."""
    fields = parse_qs((await limited_body(request, MOST_FORM_BYTES)).decode(errors="replace"), keep_blank_values=True)
    return {name: ",".join(filter(None, values)).strip() for name, values in fields.items()}


TheSite = Annotated[Site, Depends(_site)]
Posted = Annotated[dict[str, str], Depends(_posted)]
