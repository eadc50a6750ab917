"""Wraps a model folder as an MLflow model: code from a file, a signature, an example, and no pickle."""

from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

import mlflow.pyfunc
import numpy as np
import pandas as pd
from mlflow.models import ModelSignature
from mlflow.types import ColSpec, DataType, ParamSchema, ParamSpec, Schema
from mlflow.types.schema import Array, Object, Property

from aerodet.inference.draw import jpeg
from aerodet.inference.folder import ModelFolder

REQUIREMENTS = ("mlflow", "numpy", "opencv-python-headless", "pandas", "pillow")

_DETECTION = Object(
    [
        *(Property(name, DataType.double) for name in ("x1", "y1", "x2", "y2", "score")),
        Property("label", DataType.long),
        Property("class_name", DataType.string),
    ]
)


def save_mlflow_model(model: ModelFolder, target: Path) -> None:
    # A blank example, so that sharing a model never shares a picture from its data.
    example = pd.DataFrame({"image": [jpeg(np.full((32, 128, 3), 114, np.uint8))]})
    engine = "openvino" if find_spec("openvino") else "onnxruntime"
    mlflow.pyfunc.save_model(
        str(target),
        python_model=str(Path(__file__).with_name("pyfunc_model.py")),
        artifacts={"model": str(model.path)},
        signature=ModelSignature(
            inputs=Schema([ColSpec(DataType.binary, "image")]),
            outputs=Schema([ColSpec(Array(_DETECTION), "detections")]),
            params=ParamSchema([ParamSpec("confidence", DataType.double, model.confidence)]),
        ),
        input_example=example,
        pip_requirements=[f"{name}=={version(name)}" for name in (*REQUIREMENTS, engine)],
    )
