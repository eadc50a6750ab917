"""aerodet trains detectors for small objects in drone imagery. docs/python.md shows this API in use.

Each name is imported when it is first used, so `import aerodet` loads nothing heavy.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from aerodet.errors import AerodetError, UserError

if TYPE_CHECKING:
    from aerodet.api.cleanup import gc
    from aerodet.api.cluster import Kubeflow, compile, upload
    from aerodet.api.data import check, push
    from aerodet.api.detectors import models
    from aerodet.api.export import export
    from aerodet.api.prediction import detect, predict
    from aerodet.api.registry import load, promote, pull
    from aerodet.api.runs import cancel, follow, resume, runs
    from aerodet.api.scoring import evaluate
    from aerodet.api.servers import down, up
    from aerodet.api.training import run, study, tune

__all__ = [
    "AerodetError",
    "Kubeflow",
    "UserError",
    "cancel",
    "check",
    "compile",
    "detect",
    "down",
    "evaluate",
    "export",
    "follow",
    "gc",
    "load",
    "models",
    "predict",
    "promote",
    "pull",
    "push",
    "resume",
    "run",
    "runs",
    "study",
    "tune",
    "up",
    "upload",
]

_MODULES = {
    "cleanup": ["gc"],
    "cluster": ["Kubeflow", "compile", "upload"],
    "data": ["check", "push"],
    "detectors": ["models"],
    "export": ["export"],
    "prediction": ["detect", "predict"],
    "registry": ["load", "promote", "pull"],
    "runs": ["cancel", "follow", "resume", "runs"],
    "scoring": ["evaluate"],
    "servers": ["down", "up"],
    "training": ["run", "study", "tune"],
}


def __getattr__(name: str) -> Any:
    for module, names in _MODULES.items():
        if name in names:
            return getattr(import_module(f"aerodet.api.{module}"), name)
    raise AttributeError(f"module 'aerodet' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
