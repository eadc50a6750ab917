"""The commands that describe, fetch, promote and use models."""

from typing import Annotated

import typer

import aerodet
from aerodet.cli.app import MODEL_HELP, Json, Settings, app, percent, print_json, print_table

Registered = Annotated[str, typer.Argument(help="name (its champion), name@alias, name/3, or a models:/ URI.")]
Out = Annotated[str, typer.Option(metavar="DIR", help="The folder to write.")]


@app.command()
def models(
    name: Annotated[str | None, typer.Argument(help="A detector's name or YAML file.")] = None,
    settings: Settings = None,
    json: Json = False,
) -> None:
    """Show the detectors, or one with its config. Counts are for 10 classes at 640x640."""
    import yaml

    from aerodet.config.detectors import parse_settings

    infos = aerodet.models(name, settings=parse_settings(settings or []))
    if json:
        print_json(infos[0] if name else infos)
        return
    print_table(["detector", "parameters", "GFLOPs"], ([i.name, f"{i.parameters:,}", f"{i.gflops:.1f}"] for i in infos))
    if name:
        print("\n" + yaml.safe_dump(infos[0].config, sort_keys=False), end="")


@app.command()
def predict(
    model: Annotated[str, typer.Argument(help=MODEL_HELP)],
    source: Annotated[str, typer.Argument(help="An image, a video, or a folder of them.")],
    out: Out,
    conf: Annotated[
        float | None, typer.Option(help="The lowest score kept; 0.001 for files to be scored. [default: the model's]")
    ] = None,
    format: Annotated[str, typer.Option(help="picture, coco, visdrone or yolo.")] = "picture",
    engine: Annotated[
        str | None, typer.Option(help="cuda, openvino, openvino-fp32 or onnxruntime. [default: the first that can be]")
    ] = None,
    json: Json = False,
) -> None:
    """Detect objects in images and videos."""
    result = aerodet.predict(model, source, out, confidence=conf, format=format, engine=engine)
    if json:
        print_json(result)
    else:
        print(f"Images: {result.images:,}. Objects: {result.detections:,}. On {result.engine}. Written to {result.out}")


@app.command()
def export(
    model: Annotated[str, typer.Argument(help=MODEL_HELP)],
    out: Out,
    format: Annotated[str, typer.Option(help="onnx, openvino or int8.")] = "onnx",
    data: Annotated[
        list[str] | None, typer.Option(help="To calibrate on and to score on. [default: what it was trained on]")
    ] = None,
    most_loss: Annotated[float, typer.Option(help="The share of AP50, AP or any size's AP that it may lose.")] = 0.05,
    json: Json = False,
) -> None:
    """Export a model, and check on val that the export is as good."""
    result = aerodet.export(model, out, format=format, data=data, most_loss=most_loss)
    if json:
        print_json(result)
        return
    rows = ([name, percent(before), percent(result.export[name])] for name, before in result.source.items())
    print_table([f"{result.images:,} val images", "PyTorch (fp32)", f"{result.format} on {result.engine}"], rows)
    print(f"\nThe export is in {result.path}")


@app.command()
def pull(model: Registered, out: Out, json: Json = False) -> None:
    """Download a registered model as a folder that works offline."""
    pulled = aerodet.pull(model, out)
    if json:
        print_json(pulled)
    else:
        print(f"{pulled.name}/{pulled.version} is in {pulled.path}")


@app.command()
def promote(
    model: Registered,
    unpin: Annotated[bool, typer.Option("--unpin", help="Let the next better model take its place.")] = False,
    json: Json = False,
) -> None:
    """Make a version the champion, or roll back to one. It stays until it is unpinned."""
    promoted = aerodet.promote(model, pin=not unpin)
    if json:
        print_json(promoted)
        return
    until = f"`aerodet promote {promoted.name} --unpin`" if promoted.pinned else "a better model is registered"
    print(f"{promoted.name}/{promoted.version} is the champion until {until}.")
