"""`aerodet up` and `aerodet down`."""

import sys

import aerodet
from aerodet.cli.app import Json, app, print_json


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
def down(json: Json = False) -> None:
    """Stop the MinIO and MLflow that `up` started. Their data is kept."""
    stopped = aerodet.down()
    if json:
        print_json({"stopped": stopped})
    else:
        print("MinIO and MLflow are stopped; their data is kept." if stopped else "MinIO and MLflow were not up.")
