"""`aerodet eval`."""

from typing import TYPE_CHECKING, Annotated

import typer

import aerodet
from aerodet.cli.app import (
    MODEL_HELP,
    Classes,
    Data,
    Format,
    GroupBy,
    Json,
    app,
    data_of,
    percent,
    print_json,
    print_table,
)

if TYPE_CHECKING:
    from aerodet.steps.scoring import Evaluation


@app.command("eval")
def evaluate(
    data: Data,
    model: Annotated[str | None, typer.Option(help=MODEL_HELP)] = None,
    predictions: Annotated[
        str | None, typer.Option(metavar="PATH", help="COCO JSON, or a folder of VisDrone result files.")
    ] = None,
    split: Annotated[str | None, typer.Option(help="train, val or test. [default: val, else test, else all]")] = None,
    protocol: Annotated[
        str | None,
        typer.Option(help="coco500, coco, visdrone, uavdt, dota, yolov5 or yolov7. [default: coco500 and the data's]"),
    ] = None,
    report: Annotated[str | None, typer.Option(metavar="FILE", help="Write an HTML report.")] = None,
    record: Annotated[
        bool, typer.Option("--record", help="Run the evaluate pipeline, which keeps scores and report in MLflow.")
    ] = False,
    format: Format = None,
    classes: Classes = None,
    group_by: GroupBy = None,
    json: Json = False,
) -> None:
    """Score a model, or any tool's saved predictions, on a split."""
    evaluation = aerodet.evaluate(
        data_of(data, format, classes, group_by),
        model=model,
        predictions=predictions,
        split=split,
        protocol=protocol,
        report=report,
        record=record,
    )
    (print_json if json else print_evaluation)(evaluation)


def print_evaluation(main: "Evaluation") -> None:
    scores = [main, *main.others]
    names = list(dict.fromkeys(name for score in scores for name in score.figures()))
    print(f"{main.images:,} {'generated ' * main.generated_data}images ({main.split})\n")
    rows = ([score.protocol, *(percent(getattr(score, name)) for name in names)] for score in scores)
    print_table(["protocol", *(name.upper() if name.startswith("a") else name for name in names)], rows)
    print()
    by_class = ([name, percent(ap), percent(main.ap50_by_class[name])] for name, ap in main.by_class.items())
    print_table([f"class ({main.protocol})", "AP", "AP50"], by_class)
    print()
    print_table([f"size ({main.protocol})", "AP"], ([size, percent(ap)] for size, ap in main.by_size.items()))
    if main.report:
        print(f"\nThe report: {main.report}")
