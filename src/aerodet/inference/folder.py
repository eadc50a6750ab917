"""A model folder: a card, an ONNX graph, safetensors weights, and the runtime that turns them into boxes."""

import json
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
WEIGHTS_FILE = "weights.safetensors"
TRAINED_ON_FILE = "trained-on.txt"


@dataclass(frozen=True)
class ModelFolder:
    path: Path
    plan: Plan
    code_version: str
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
        facts = {name: card[name] for name in ("code_version", "generated_data", "epochs", "parameters", "gflops")}
        return cls(path, Plan.model_validate(card["plan"]), confidence=card["predictor"]["confidence"], **facts)

    @classmethod
    def at(cls, model: str | Path) -> Self | None:
        """The folder that a user's MODEL names, or None if it is to be looked up in the registry."""
        folder = Path(model).expanduser().absolute()
        # A model is named after its data's folder, so a folder of that name is often near; only a model's counts.
        if isinstance(model, Path) or any((folder / name).is_file() for name in ("MLmodel", CARD_FILE)):
            return cls.open(folder)
        return None

    def with_confidence(self, confidence: float, copy: Path) -> Self:
        shutil.copytree(self.path, copy)
        card = json.loads((copy / CARD_FILE).read_bytes())
        card["predictor"]["confidence"] = confidence
        (copy / CARD_FILE).write_text(json.dumps(card, indent=2))
        return self.open(copy)

    def trained_on(self) -> set[str]:
        """The digests of every image that the weights have learnt from."""
        return set((self.path / TRAINED_ON_FILE).read_text().split())

    def detector(self) -> "Detector":
        from safetensors.torch import load_file

        from aerodet.nn.detector import Detector

        detector = Detector(self.plan.detector, len(self.plan.classes))
        detector.load_state_dict(load_file(self.path / WEIGHTS_FILE))
        return detector.eval()

    def predictor(self) -> Predictor:
        """On a GPU through PyTorch if there is one, and otherwise through ONNX Runtime."""
        if not _has_gpu():
            return Predictor.from_folder(self.path)
        from aerodet.inference.pytorch import torch_network

        return Predictor.from_folder(self.path, torch_network(self.detector().cuda()))


def _has_gpu() -> bool:
    # Importing torch takes seconds, so first look for the driver's device file.
    if not (Path("/dev/nvidiactl").exists() or Path("/dev/dxg").exists()):
        return False
    import torch

    return torch.cuda.is_available()
