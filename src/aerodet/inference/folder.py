"""A model folder: a card, a graph and, unless it is an export, safetensors weights."""

import json
import os
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Self

from aerodet.config.plan import Plan
from aerodet.errors import UserError, check_format
from aerodet.inference.runtime import CARD_FILE, Predictor

if TYPE_CHECKING:
    from aerodet.nn.detector import Detector

FORMAT_VERSION = 1
GRAPH_FILE = "model.onnx"
RUNTIME_FOLDER = "runtime"
WEIGHTS_FILE = "weights.safetensors"
TRAINED_ON_FILE = "trained-on.txt"


@dataclass(frozen=True)
class ModelFolder:
    path: Path
    plan: Plan
    code_version: str
    data_hash: str
    generated_data: bool
    epochs: float
    """That it was trained for."""
    parameters: int
    gflops: float
    confidence: float
    """The least score that it reports unless it is told otherwise."""

    @classmethod
    def open(cls, path: Path) -> Self:
        """Open a model folder, or the MLflow model that holds one."""
        path = next(path.glob(f"artifacts/*/{CARD_FILE}"), path / CARD_FILE).parent
        try:
            card = json.loads((path / CARD_FILE).read_bytes())
            check_format(f"The model in {path}", card["format_version"], FORMAT_VERSION)
        except (OSError, ValueError, KeyError):
            raise UserError(f"{path} is not an aerodet model: it has no readable {CARD_FILE}.") from None
        names = ("code_version", "data_hash", "generated_data", "epochs", "parameters", "gflops")
        facts = {name: card[name] for name in names}
        return cls(path, Plan.model_validate(card["plan"]), confidence=card["predictor"]["confidence"], **facts)

    @classmethod
    def at(cls, model: str | Path) -> Self | None:
        """The folder that a user's MODEL names, or None if it is to be looked up in the registry."""
        folder = Path(model).expanduser().absolute()
        # A model is named after its data's folder, so a folder of that name is often near; only a model's counts.
        if isinstance(model, Path) or any((folder / name).is_file() for name in ("MLmodel", CARD_FILE)):
            return cls.open(folder)
        return None

    def copy_to(self, target: Path, *, confidence: float | None = None, graph: str = GRAPH_FILE) -> Self:
        """A copy that stands alone, with today's runtime beside it."""
        shutil.copytree(self.path, target, ignore=shutil.ignore_patterns(RUNTIME_FOLDER))
        source = Path(__file__).with_name("runtime")
        shutil.copytree(source, target / RUNTIME_FOLDER, ignore=shutil.ignore_patterns("__pycache__"))
        card = json.loads((target / CARD_FILE).read_bytes()) | {"graph": graph}
        card["predictor"]["confidence"] = self.confidence if confidence is None else confidence
        (target / CARD_FILE).write_text(json.dumps(card, indent=2))
        return self.open(target)

    def trained_on(self) -> set[str]:
        """The digests of every image that the weights have learnt from."""
        return set((self.path / TRAINED_ON_FILE).read_text().split())

    def detector(self) -> "Detector":
        from safetensors.torch import load_file

        from aerodet.nn.detector import Detector

        if not (self.path / WEIGHTS_FILE).exists():
            raise UserError(f"{self.path} is an export, which has no PyTorch weights; use the model that it came from.")
        detector = Detector(self.plan.detector, len(self.plan.classes))
        detector.load_state_dict(load_file(self.path / WEIGHTS_FILE))
        return detector.eval()

    def predictor(self, engine: str | None = None) -> Predictor:
        """Without a choice: on a GPU if there is one, else on OpenVINO if it is installed, else on ONNX Runtime."""
        engine = engine or os.environ.get("AERODET_ENGINE")
        if engine in (None, "cuda") and (self.path / WEIGHTS_FILE).exists() and _has_gpu():
            return self.in_pytorch()
        try:
            return Predictor.from_folder(self.path, engine)
        except (ValueError, ImportError) as error:
            raise UserError(f"The model cannot run on {engine or 'this machine'}: {error}.") from None

    def in_pytorch(self) -> Predictor:
        from aerodet.inference.pytorch import torch_engine

        return Predictor.from_folder(self.path, torch_engine(self.detector().to("cuda" if _has_gpu() else "cpu")))


def _has_gpu() -> bool:
    # Importing torch takes seconds, so first look for the driver's device file.
    if not (Path("/dev/nvidiactl").exists() or Path("/dev/dxg").exists()):
        return False
    import torch

    return torch.cuda.is_available()
