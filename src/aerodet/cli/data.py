"""`aerodet check` and `aerodet data`."""

from typing import TYPE_CHECKING, Annotated

import typer

import aerodet
from aerodet.cli.app import DATA_HELP, Classes, Format, GroupBy, Json, app, data_of, print_json, print_table

if TYPE_CHECKING:
    from aerodet.data.summary import Summary

PROBLEMS_SHOWN = 30

commands = typer.Typer(help="Upload data for runs on a cluster.", no_args_is_help=True, rich_markup_mode=None)
app.add_typer(commands, name="data")

Sources = Annotated[list[str], typer.Argument(metavar="DATA...", help=DATA_HELP)]


@app.command()
def check(
    data: Sources, format: Format = None, classes: Classes = None, group_by: GroupBy = None, json: Json = False
) -> None:
    """Show what a data set holds and what is wrong with it. The status is 0 if it can be used."""
    summary = aerodet.check(data_of(data, format, classes, group_by))
    (print_json if json else _print_summary)(summary)
    if not summary.usable:
        raise aerodet.UserError(f"The data cannot be used. {summary.problems[0]}.")


@commands.command()
def push(
    data: Sources,
    to: Annotated[str | None, typer.Option(metavar="URI", help="s3://bucket/prefix. [default: the store]")] = None,
    format: Format = None,
    classes: Classes = None,
    group_by: GroupBy = None,
    json: Json = False,
) -> None:
    """Check and upload a data set, and print the URI to give as DATA."""
    pushed = aerodet.push(data_of(data, format, classes, group_by), to=to)
    if json:
        print_json(pushed)
    else:
        print(pushed.uri)


def _print_summary(summary: "Summary") -> None:
    splits = summary.splits.values()
    tables = {
        f"{summary.format} data": [
            {
                "images": split.images,
                "objects": split.boxes,
                "ignored regions": split.ignored_regions,
                "crowd or difficult": split.crowd_or_difficult,
            }
            for split in splits
        ],
        "class": [split.by_class for split in splits],
        "size (limits 32² and 96²)": [split.by_size for split in splits],
    }
    for title, columns in tables.items() if splits else ():
        print_table([title, *summary.splits], ([row, *(f"{each[row]:,}" for each in columns)] for row in columns[0]))
        print()
    for note in summary.notes:
        print(note)
    for problem in summary.problems[:PROBLEMS_SHOWN]:
        print(f"{'Error' if problem.fatal else 'Note'}: {problem}.")
    if len(summary.problems) > PROBLEMS_SHOWN:
        print(f"--json lists all {len(summary.problems):,} problems.")
    if not summary.problems:
        print("No problems were found.")
    if summary.picture:
        print(f"Some images with their boxes: {summary.picture}")
