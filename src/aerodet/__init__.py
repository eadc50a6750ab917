"""aerodet trains detectors for small objects in drone imagery. docs/python.md shows this API in use.

Each name is imported when it is first used, so `import aerodet` loads nothing heavy.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from aerodet.errors import AerodetError, UserError

if TYPE_CHECKING:
    from aerodet.api.data import check, push
    from aerodet.api.detectors import models
    from aerodet.api.prediction import predict
    from aerodet.api.registry import load, promote, pull
    from aerodet.api.runs import cancel, resume, run, runs
    from aerodet.api.scoring import evaluate
    from aerodet.api.servers import down, up

__all__ = [
    "AerodetError",
    "UserError",
    "cancel",
    "check",
    "down",
    "evaluate",
    "load",
    "models",
    "predict",
    "promote",
    "pull",
    "push",
    "resume",
    "run",
    "runs",
    "up",
]

_MODULES = {
    "data": ["check", "push"],
    "detectors": ["models"],
    "prediction": ["predict"],
    "registry": ["load", "promote", "pull"],
    "runs": ["cancel", "resume", "run", "runs"],
    "scoring": ["evaluate"],
    "servers": ["down", "up"],
}


def __getattr__(name: str) -> Any:
    for module, names in _MODULES.items():
        if name in names:
            return getattr(import_module(f"aerodet.api.{module}"), name)
    raise AttributeError(f"module 'aerodet' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
