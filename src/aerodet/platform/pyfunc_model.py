"""The code of a registered model. MLflow copies this file into the model, so it must not import aerodet."""

import importlib.util
import sys
import uuid
from pathlib import Path
from typing import Any

import mlflow
import pandas as pd
from mlflow.pyfunc import PythonModel


class Detector(PythonModel):
    """From a column of image files' bytes to a column of lists of detections."""

    def load_context(self, context: Any) -> None:
        folder = Path(context.artifacts["model"])
        # Each model runs its own copy of the runtime, also when several are loaded at once.
        name = f"aerodet_runtime_{uuid.uuid4().hex}"
        spec = importlib.util.spec_from_file_location(name, folder / "runtime" / "__init__.py")
        assert spec and spec.loader
        runtime = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(runtime)
        self.predictor = runtime.Predictor.from_folder(folder)

    def predict(self, context: Any, model_input: pd.DataFrame, params: Any = None) -> pd.DataFrame:
        detections: list[Any] = []
        images = (_content(image) for image in model_input["image"])
        try:
            for found in self.predictor.stream(images, **(params or {})):
                detections.append(found.records(self.predictor.classes))
        except ValueError as error:
            raise mlflow.MlflowException.invalid_parameter_value(f"Image {len(detections)}: {error}.") from None
        return pd.DataFrame({"detections": detections})


def _content(image: Any) -> bytes:
    """The runtime would take a text for a path, and a client must not be able to name the server's files."""
    return bytes(image) if isinstance(image, bytes | bytearray) else b""


mlflow.models.set_model(Detector())
