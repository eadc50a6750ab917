"""`aerodet runs` and `aerodet gc`."""

import sys
from typing import TYPE_CHECKING, Annotated

import typer

import aerodet
from aerodet.cli.app import Host, Json, Namespace, Token, app, host_of, print_json, print_table
from aerodet.cli.results import print_result

if TYPE_CHECKING:
    from aerodet.api.cleanup import Garbage

runs = typer.Typer(help="List, follow, resume and cancel runs.", no_args_is_help=True, rich_markup_mode=None)
app.add_typer(runs, name="runs")

RunId = Annotated[str, typer.Argument(metavar="ID", help="A run's id, or the start of it.")]


@runs.command("list")
def list_runs(host: Host = None, namespace: Namespace = None, token: Token = None, json: Json = False) -> None:
    """Show the runs, newest first."""
    infos = aerodet.runs(host=host_of(host, namespace, token))
    if json:
        print_json(infos)
        return
    rows = (
        [i.run_id, i.state, i.pipeline, i.name, i.detectors, f"{i.started.astimezone():%Y-%m-%d %H:%M}"] for i in infos
    )
    print_table(["id", "state", "pipeline", "name", "detectors", "started"], rows)


@runs.command()
def follow(
    run_id: RunId, host: Host = None, namespace: Namespace = None, token: Token = None, json: Json = False
) -> None:
    """Show a run until it ends, and then its result."""
    print_result(aerodet.follow(run_id, host=host_of(host, namespace, token)), json)


@runs.command()
def resume(
    run_id: RunId,
    workers: Annotated[int | None, typer.Option(help="[default: as before]")] = None,
    host: Host = None,
    namespace: Namespace = None,
    token: Token = None,
    json: Json = False,
) -> None:
    """Go on with a stopped run from its last checkpoints."""
    print_result(aerodet.resume(run_id, workers=workers, host=host_of(host, namespace, token)), json)


@runs.command()
def cancel(
    run_id: RunId, host: Host = None, namespace: Namespace = None, token: Token = None, json: Json = False
) -> None:
    """Stop a run. It can be resumed."""
    info = aerodet.cancel(run_id, host=host_of(host, namespace, token))
    if json:
        print_json(info)
    else:
        print(f"The run {info.run_id} is {info.state}.")


@app.command()
def gc(yes: Annotated[bool, typer.Option("--yes", help="Free it without asking.")] = False, json: Json = False) -> None:
    """Show what no run or model needs, and free it if you agree."""

    def confirm(garbage: list["Garbage"]) -> bool:
        if not json:
            print_table(["MB", "place", "what"], ([f"{g.bytes / 1e6:,.1f}", g.place, g.what] for g in garbage))
        return yes or (sys.stdin.isatty() and not json and typer.confirm("Free all this?"))

    result = aerodet.gc(confirm=confirm)
    total = f"{sum(each.bytes for each in result.garbage) / 1e6:,.1f} MB"
    if json:
        print_json(result)
    elif result.freed:
        print(f"Freed {total}.")
    else:
        print(f"`aerodet gc --yes` frees {total}." if result.garbage else "There is nothing to free.")
