"""Writes a trained detector as a model folder."""

import hashlib
import json
import warnings
from collections.abc import Iterable
from importlib.metadata import version
from pathlib import Path

import torch
from safetensors.torch import save

from aerodet.config.plan import Plan
from aerodet.data.dataset import Dataset
from aerodet.data.prepared import content_hash
from aerodet.inference import runtime
from aerodet.inference.folder import FORMAT_VERSION, GRAPH_FILE, TRAINED_ON_FILE, WEIGHTS_FILE
from aerodet.nn.cost import measure_cost
from aerodet.nn.detector import Deployed, Detector


def write_model(
    folder: Path, detector: Detector, plan: Plan, epochs: float, trained_on: Iterable[str], data: Dataset
) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    weights = {name: tensor.contiguous() for name, tensor in detector.state_dict().items()}
    (folder / WEIGHTS_FILE).write_bytes(save(weights))  # save_file would let only this user read them
    export_onnx(detector, folder / GRAPH_FILE)
    (folder / TRAINED_ON_FILE).write_text("\n".join(sorted(trained_on)))
    cost = measure_cost(plan.detector, len(plan.classes))
    card = {
        "format_version": FORMAT_VERSION,
        "code_version": code_version(),
        "graph": GRAPH_FILE,
        "data_hash": content_hash(data),
        "generated_data": data.generated,
        "epochs": epochs,
        "parameters": cost.parameters,
        "gflops": cost.gflops,
        "predictor": plan.predictor_settings() | {"confidence": runtime.DEFAULT_CONFIDENCE},
        "plan": plan.model_dump(mode="json"),
    }
    (folder / runtime.CARD_FILE).write_text(json.dumps(card, indent=2))


def export_onnx(detector: Detector, path: Path) -> None:
    """A graph with decoding included, for any batch and image size."""
    rows = {0: "batch", 2: "predictions"}
    # The tracing exporter is deprecated, but it takes a second or two where its successor takes tens of seconds.
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        warnings.filterwarnings("ignore", "Constant folding")
        torch.onnx.export(
            Deployed(detector).cpu(),
            (torch.zeros(1, 64, 96, 3, dtype=torch.uint8),),
            path,
            dynamo=False,
            opset_version=18,
            input_names=["pixels"],
            output_names=["boxes", "scores"],
            dynamic_axes={"pixels": {0: "batch", 1: "height", 2: "width"}, "boxes": rows, "scores": rows},
        )


def code_version() -> str:
    """The release, and a hash of the source that tells edited checkouts apart."""
    sources = b"".join(path.read_bytes() for path in sorted(Path(__file__).parents[1].rglob("*.py")))
    return f"{version('aerodet')}+{hashlib.sha256(sources).hexdigest()[:12]}"
