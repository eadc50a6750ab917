"""`aerodet run`, `tune` and `study`."""

from typing import Annotated

import typer

import aerodet
from aerodet.cli.app import (
    Classes,
    Data,
    Format,
    GroupBy,
    Host,
    Json,
    Namespace,
    Settings,
    Token,
    app,
    data_of,
    host_of,
)
from aerodet.cli.results import print_result

Name = Annotated[str | None, typer.Option(help="The name in the registry. [default: the data's folder]")]
Recipe = Annotated[str, typer.Option(help="fast, or paper for the published settings.")]
TrialWorkers = Annotated[int | None, typer.Option(help="For each trial. [default: 1]")]
Gpus = Annotated[float | None, typer.Option(help="A worker's share of a GPU, such as 0.5. [default: a whole one]")]


@app.command()
def run(
    data: Data,
    detectors: Annotated[
        str | None, typer.Option(help="Names or YAML files, with commas. [default: scout-n,mfp-yolo,mfefnet]")
    ] = None,
    epochs: Annotated[int | None, typer.Option(help="Each detector's budget, in epochs.")] = None,
    minutes: Annotated[float | None, typer.Option(help="Each detector's budget, in minutes. [default: 10]")] = None,
    workers: Annotated[int | None, typer.Option(help="[default: one a GPU, or 1 without any]")] = None,
    recipe: Recipe = "fast",
    settings: Settings = None,
    name: Name = None,
    format: Format = None,
    classes: Classes = None,
    group_by: GroupBy = None,
    host: Host = None,
    namespace: Namespace = None,
    token: Token = None,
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
        host=host_of(host, namespace, token),
    )
    print_result(result, json)


@app.command()
def tune(
    space: Annotated[str, typer.Argument(help="lambdas, gamma, siem, joint, scout, or a YAML file.")],
    data: Data,
    detector: Annotated[str | None, typer.Option(help="A name or a YAML file. [default: the space's]")] = None,
    trials: Annotated[int | None, typer.Option(help="With the default settings' trial. [default: the space's]")] = None,
    search: Annotated[str | None, typer.Option(help="optuna, random or grid. [default: the space's]")] = None,
    prune: Annotated[bool, typer.Option(help="Stop the trials that fall behind.")] = True,
    epochs: Annotated[int | None, typer.Option(help="A trial's budget, in epochs.")] = None,
    minutes: Annotated[
        float | None, typer.Option(help="A trial's budget, in minutes. [default: 2, and a final training of 10]")
    ] = None,
    final_epochs: Annotated[int | None, typer.Option(help="Train the best settings anew for so many epochs.")] = None,
    final_minutes: Annotated[float | None, typer.Option(help="Or minutes. [default: keep the best trial's]")] = None,
    workers: TrialWorkers = None,
    gpus: Gpus = None,
    recipe: Recipe = "fast",
    settings: Settings = None,
    name: Name = None,
    format: Format = None,
    classes: Classes = None,
    group_by: GroupBy = None,
    host: Host = None,
    namespace: Namespace = None,
    token: Token = None,
    json: Json = False,
) -> None:
    """Search a space of settings, and register a model with the best."""
    from aerodet.config.detectors import parse_settings

    result = aerodet.tune(
        space,
        data_of(data, format, classes, group_by),
        detector=detector,
        trials=trials,
        search=search,
        prune=prune,
        epochs=epochs,
        minutes=minutes,
        final_epochs=final_epochs,
        final_minutes=final_minutes,
        workers=workers,
        gpus=gpus,
        recipe=recipe,
        settings=parse_settings(settings or []),
        name=name,
        host=host_of(host, namespace, token),
    )
    print_result(result, json)


@app.command()
def study(
    name: Annotated[
        str,
        typer.Argument(
            help="siem, necks, losses, lambdas, mfefnet-ablation, mfefnet-uavdt, mfefnet-dota, gamma, heads, "
            "mfp-yolo-ablation, mfp-yolo-1024, mfp-yolo-test, or a YAML file."
        ),
    ],
    data: Data,
    seeds: Annotated[int, typer.Option(help="Trainings of each variant.")] = 3,
    epochs: Annotated[int | None, typer.Option(help="Each training's budget. [default: the paper's 300]")] = None,
    minutes: Annotated[float | None, typer.Option(help="Each training's budget, in minutes.")] = None,
    workers: TrialWorkers = None,
    gpus: Gpus = None,
    recipe: Annotated[str | None, typer.Option(help="fast or paper. [default: the study's]")] = None,
    protocol: Annotated[str | None, typer.Option(help="As for `eval`. [default: the study's]")] = None,
    settings: Settings = None,
    format: Format = None,
    classes: Classes = None,
    group_by: GroupBy = None,
    host: Host = None,
    namespace: Namespace = None,
    token: Token = None,
    json: Json = False,
) -> None:
    """Compare a table of variants over several seeds, beside the published figures."""
    from aerodet.config.detectors import parse_settings

    result = aerodet.study(
        name,
        data_of(data, format, classes, group_by),
        seeds=seeds,
        epochs=epochs,
        minutes=minutes,
        workers=workers,
        gpus=gpus,
        recipe=recipe,
        protocol=protocol,
        settings=parse_settings(settings or []),
        host=host_of(host, namespace, token),
    )
    print_result(result, json)
