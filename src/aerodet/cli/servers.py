"""`aerodet up`, `down` and `ui`."""

import sys
from typing import Annotated

import typer

import aerodet
from aerodet.cli.app import Host, Json, Namespace, Token, app, host_of, print_json


@app.command()
def up(json: Json = False) -> None:
    """Start MinIO and MLflow on loopback, and print the variables that point at them."""
    variables = aerodet.up()
    if json:
        print_json(variables)
        return
    print("MinIO and MLflow are up, and this workspace uses them. Other programs need:", file=sys.stderr)
    for name, value in variables.items():
        print(f"export {name}={value}")


@app.command()
def ui(
    port: Annotated[int, typer.Option(help="On 127.0.0.1; 0 takes any free one.")] = 8470,
    host: Host = None,
    namespace: Namespace = None,
    token: Token = None,
    json: Json = False,
) -> None:
    """Serve the web console until it is stopped. Its runs go on without it."""
    from aerodet.console.app import Console

    console = Console(port, host_of(host, namespace, token))
    if json:
        print_json({"url": console.url})
    else:
        print(f"The console is at {console.url}")
    sys.stdout.flush()
    console.serve()


@app.command()
def down(json: Json = False) -> None:
    """Stop the MinIO and MLflow that `up` started. Their data is kept."""
    stopped = aerodet.down()
    if json:
        print_json({"stopped": stopped})
    else:
        print("MinIO and MLflow are stopped; their data is kept." if stopped else "MinIO and MLflow were not up.")
