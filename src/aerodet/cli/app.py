"""What the commands share. They import the library only once they run, which keeps `--help` quick."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Annotated, Any

import typer

import aerodet

if TYPE_CHECKING:
    from aerodet.platform.launch.kubeflow import Kubeflow

app = typer.Typer(
    help="Train, compare and register detectors for small objects in drone imagery.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

Json = Annotated[bool, typer.Option("--json", help="Print one JSON value and nothing else.")]
DATA_HELP = "A folder, an archive, a YAML or COCO file, an s3:// URI, or 'demo'. Several are joined."
Data = Annotated[list[str], typer.Option(help=DATA_HELP)]
Format = Annotated[str | None, typer.Option(help="visdrone, uavdt, dota, coco, yolo or voc. [default: recognised]")]
Classes = Annotated[
    list[str] | None,
    typer.Option("--class", metavar="OLD=NEW", help="Rename a class. The same NEW merges classes, and none drops one."),
]
GroupBy = Annotated[
    str | None, typer.Option(metavar="REGEX", help="Where val is made, images with the same match stay together.")
]
Settings = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="A setting such as loss.box=0.07, or mfp-yolo:loss.gamma=0.7."),
]
HOST_HELP = "The URL of Kubeflow Pipelines."
Host = Annotated[str | None, typer.Option(metavar="URL", help=f"{HOST_HELP} [default: this machine]")]
Namespace = Annotated[str | None, typer.Option(help="Your profile, on a multi-user Kubeflow.")]
Token = Annotated[str | None, typer.Option(help="For the host. [default: AERODET_KUBEFLOW_TOKEN]")]
MODEL_HELP = "name (its champion), name@alias, name/3, a models:/ URI, or a pulled folder."


def data_of(paths: list[str], format: str | None, classes: list[str] | None, group_by: str | None) -> dict[str, Any]:
    from aerodet.config.data import parse_classes

    sources = [{"path": path, "format": format} for path in paths]
    return {"sources": sources, "classes": parse_classes(classes or []), "group_by": group_by}


def host_of(url: str | None, namespace: str | None, token: str | None) -> "Kubeflow | None":
    if not url and (namespace or token):
        raise aerodet.UserError("--namespace and --token go with --host.")
    return aerodet.Kubeflow(url, namespace, token) if url else None


def print_json(value: Any) -> None:
    from pydantic_core import to_json

    print(to_json(value, indent=2).decode())


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    lines = [header, *([str(cell) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        print("  ".join(cell.ljust(width) for cell, width in zip(line, widths, strict=True)).rstrip())


def percent(share: float | None) -> str:
    return "-" if share is None else f"{100 * share:.1f}"
