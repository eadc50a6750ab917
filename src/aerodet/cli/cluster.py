"""`aerodet compile` and `aerodet upload`."""

from typing import Annotated

import typer

import aerodet
from aerodet.cli.app import HOST_HELP, Json, Namespace, Token, app, print_json

Image = Annotated[str, typer.Option(metavar="REF", help="Your build of k8s/Dockerfile.")]
DataClaim = Annotated[str | None, typer.Option(metavar="PVC", help="A volume claim for the steps to mount at /data.")]


@app.command("compile")
def compile_pipelines(
    image: Image,
    out: Annotated[str, typer.Option(metavar="DIR", help="The folder to write.")] = ".",
    data_claim: DataClaim = None,
    json: Json = False,
) -> None:
    """Write the pipelines for your own image."""
    files = aerodet.compile(image, out, data_claim=data_claim)
    if json:
        print_json(files)
    else:
        print(*files, sep="\n")


@app.command()
def upload(
    image: Image,
    host: Annotated[str, typer.Option(metavar="URL", help=HOST_HELP)],
    namespace: Namespace = None,
    token: Token = None,
    data_claim: DataClaim = None,
    json: Json = False,
) -> None:
    """Add the pipelines to Kubeflow for your own image, or update them."""
    versions = aerodet.upload(image, aerodet.Kubeflow(host, namespace, token), data_claim=data_claim)
    if json:
        print_json(versions)
    else:
        print(*versions.values(), sep="\n")
