"""Taking models from the registry, and choosing its champion."""

from pathlib import Path

from pydantic import BaseModel

from aerodet.errors import UserError
from aerodet.files import staged
from aerodet.inference.folder import ModelFolder
from aerodet.inference.runtime import Predictor
from aerodet.platform.workspace import Workspace


class Pulled(BaseModel):
    name: str
    version: int
    path: Path


class Promoted(BaseModel):
    name: str
    version: int
    pinned: bool


def load(model: str | Path, *, engine: str | None = None) -> Predictor:
    """A predictor for `name` (its champion), `name@alias`, `name/3`, a `models:/` URI or a pulled folder."""
    return open_model(model).predictor(engine)


def open_model(model: str | Path) -> ModelFolder:
    # A pulled folder needs no workspace, so none is opened for it.
    return ModelFolder.at(model) or Workspace().open_model(model)


def empty_folder(out: str | Path) -> Path:
    target = Path(out).expanduser().resolve()
    if target.exists() and (not target.is_dir() or any(target.iterdir())):
        raise UserError(f"{target} already holds something; give a new or empty folder.")
    return target


def pull(model: str, out: str | Path) -> Pulled:
    """Download a registered model as the folder `out`, which `load` and `mlflow.pyfunc.load_model` both open."""
    target, registry = empty_folder(out), Workspace().registry
    version = registry.find(model)
    with staged(target) as path:
        registry.download(version, path)
    return Pulled(name=version.name, version=version.version, path=target)


def promote(model: str, *, pin: bool = True) -> Promoted:
    """Make a version the champion. A pinned champion stays; an unpinned one gives way to the next better model."""
    workspace = Workspace()
    workspace.store.probe()
    version = workspace.registry.find(model)
    workspace.registry.promote(version, pin)
    return Promoted(name=version.name, version=version.version, pinned=pin)
