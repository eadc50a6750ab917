"""Exporting a model, and checking that the export is as good as its source."""

from contextlib import ExitStack
from pathlib import Path

from pydantic import BaseModel

from aerodet.api.display import track
from aerodet.api.registry import empty_folder, open_model
from aerodet.config.data import Data
from aerodet.data.dataset import Dataset
from aerodet.data.prepared import MANIFEST, open_prepared
from aerodet.data.source import locate
from aerodet.errors import AerodetError, UserError
from aerodet.evaluation.predictions import predict_samples
from aerodet.evaluation.protocols import score
from aerodet.files import staged
from aerodet.inference.conversion import to_int8, to_openvino
from aerodet.inference.draw import spread
from aerodet.inference.folder import GRAPH_FILE, WEIGHTS_FILE, ModelFolder
from aerodet.inference.runtime import Predictor, Sizing
from aerodet.platform.run import PreparedData
from aerodet.platform.workspace import Workspace

FORMATS = ("onnx", "openvino", "int8")
MOST_LOSS = 0.05
NOISE = 0.003
"""A figure may always lose this much. One size of object often has too few of them to be measured more finely."""
CALIBRATION_IMAGES = 32


class Exported(BaseModel):
    path: Path
    format: str
    engine: str
    images: int
    source: dict[str, float]
    export: dict[str, float]
    """AP50, AP, and AP by the size of object, under coco500 on val."""


def export(
    model: str | Path, out: str | Path, *, format: str = "onnx", data: Data | None = None, most_loss: float = MOST_LOSS
) -> Exported:
    """Write the folder `out`, unless a figure on val falls by more than the share `most_loss` from PyTorch's in fp32.

    `data` defaults to what the model was trained on.
    """
    if format not in FORMATS:
        raise UserError(f"There is no format {format!r}; choose from {', '.join(FORMATS)}.")
    if not 0 <= most_loss <= 1:
        raise UserError(f"The loss that is allowed is a share from 0 to 1, not {most_loss:g}.")
    target, source = empty_folder(out), open_model(model)
    if not (source.path / WEIGHTS_FILE).exists():
        raise UserError(f"{model} is an export itself; export the model that it came from.")
    with ExitStack() as stack:
        dataset, path = _data(source, data, stack), stack.enter_context(staged(target))
        copy = source.copy_to(path, graph="model.xml" if format == "openvino" else GRAPH_FILE)
        (path / WEIGHTS_FILE).unlink()
        if format == "openvino":
            to_openvino(source.path / GRAPH_FILE, path / "model.xml")
            (path / GRAPH_FILE).unlink()
        elif format == "int8":
            train = dataset.split("train")
            images = (train[index].location.read() for index in spread(len(train), CALIBRATION_IMAGES))
            to_int8(source.path / GRAPH_FILE, path / GRAPH_FILE, images, Sizing(**source.plan.sizing()))

        predictor = copy.predictor("onnxruntime" if format == "onnx" else None)
        before, after = (_figures(each, dataset) for each in (source.in_pytorch(), predictor))
        for name in before:
            if before[name] - after[name] > max(most_loss * before[name], NOISE):
                raise AerodetError(
                    f"The export is refused: its {name} is {100 * after[name]:.1f}, against {100 * before[name]:.1f} "
                    f"before. That is more than the {most_loss:.0%} which --most-loss allows."
                )
    images_scored = len(dataset.split("val"))
    return Exported(
        path=target, format=format, engine=predictor.engine.name, images=images_scored, source=before, export=after
    )


def _data(model: ModelFolder, data: Data | None, stack: ExitStack) -> Dataset:
    workspace = Workspace()
    if data is not None:
        dataset = stack.enter_context(workspace.reader()).read(locate(data))
        dataset.require_usable()
        return dataset
    key = PreparedData(hash=model.data_hash).key
    if workspace.store.read(f"{key}/{MANIFEST}") is None:
        raise UserError("The data that the model was trained on is not in this store; give it with --data.")
    return open_prepared(workspace.store.fetch(key))


def _figures(predictor: Predictor, data: Dataset) -> dict[str, float]:
    val = data.split("val")
    found = list(predict_samples(predictor, track(val, f"Scoring on {predictor.engine.name}"), data.classes))
    result = score(val, found, data.classes)
    by_size = {f"ap_{size}": ap for size, ap in result.by_size.items() if ap is not None}
    return {"ap50": result.ap50, "ap": result.ap} | by_size
