"""`aerodet run` and `aerodet runs`."""

from typing import TYPE_CHECKING, Annotated

import typer

import aerodet
from aerodet.cli.app import (
    Classes,
    Data,
    Format,
    GroupBy,
    Json,
    Settings,
    app,
    data_of,
    percent,
    print_json,
    print_table,
)
from aerodet.cli.scoring import print_evaluation

if TYPE_CHECKING:
    from aerodet.platform.run import Result

runs = typer.Typer(help="List, resume and cancel runs.", no_args_is_help=True, rich_markup_mode=None)
app.add_typer(runs, name="runs")

RunId = Annotated[str, typer.Argument(metavar="ID", help="A run's id, or the start of it.")]


@app.command()
def run(
    data: Data,
    detectors: Annotated[
        str | None, typer.Option(help="Names or YAML files, with commas. [default: scout-n,mfp-yolo,mfefnet]")
    ] = None,
    epochs: Annotated[int | None, typer.Option(help="Each detector's budget, in epochs.")] = None,
    minutes: Annotated[float | None, typer.Option(help="Each detector's budget, in minutes. [default: 10]")] = None,
    workers: Annotated[int | None, typer.Option(help="[default: one a GPU, or 1 without any]")] = None,
    recipe: Annotated[str, typer.Option(help="fast, or paper for the published settings.")] = "fast",
    settings: Settings = None,
    name: Annotated[str | None, typer.Option(help="The name in the registry. [default: the data's folder]")] = None,
    format: Format = None,
    classes: Classes = None,
    group_by: GroupBy = None,
    json: Json = False,
) -> None:
    """Prepare the data, train and evaluate each detector, and register them."""
    from aerodet.config.detectors import parse_settings
    from aerodet.config.request import DEFAULT_DETECTORS

    result = aerodet.run(
        data_of(data, format, classes, group_by),
        detectors=DEFAULT_DETECTORS if detectors is None else detectors,
        epochs=epochs,
        minutes=minutes,
        workers=workers,
        recipe=recipe,
        settings=parse_settings(settings or []),
        name=name,
    )
    (print_json if json else _print_result)(result)


@runs.command("list")
def list_runs(json: Json = False) -> None:
    """Show the runs, newest first."""
    infos = aerodet.runs()
    if json:
        print_json(infos)
        return
    rows = ([i.run_id, i.state, i.name, i.detectors, f"{i.started.astimezone():%Y-%m-%d %H:%M}"] for i in infos)
    print_table(["id", "state", "name", "detectors", "started"], rows)


@runs.command()
def resume(run_id: RunId, json: Json = False) -> None:
    """Go on with a stopped run from its last checkpoints."""
    from aerodet.steps.scoring import Evaluation

    result = aerodet.resume(run_id)
    if json:
        print_json(result)
    elif isinstance(result, Evaluation):
        print_evaluation(result)
    else:
        _print_result(result)


@runs.command()
def cancel(run_id: RunId, json: Json = False) -> None:
    """Stop a run. It can be resumed."""
    info = aerodet.cancel(run_id)
    if json:
        print_json(info)
    else:
        print(f"The run {info.run_id} is {info.state}.")


def _print_result(result: "Result") -> None:
    name, champion = result.name, result.champion
    print()
    rows = ([f"{name}/{s.version}", s.detector, percent(s.ap), percent(s.ap50), s.protocol] for s in result.detectors)
    print_table(["version", "detector", "AP", "AP50", "protocol"], rows)
    origin = "" if champion in result.detectors else ", from an earlier run"
    print(
        f"\n{name}@champion is {name}/{champion.version} ({champion.detector}{origin}): AP {percent(champion.ap)}, "
        f"AP50 {percent(champion.ap50)} ({champion.protocol}){' on generated data' * result.generated_data}."
    )
    print(f"A picture of {result.detectors[0].detector}'s predictions: {result.picture}")
    print(f"The report: {result.report}")
    print("\nNext:")
    print(f"  aerodet predict {name} IMAGES --out predictions")
    print(f"  aerodet pull {name} --out {name}-model")
    if result.generated_data:
        print(f"  aerodet eval --data demo --model {name}")
        print("  aerodet run --data YOUR_DATA --minutes 10")
