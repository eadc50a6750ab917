"""Versions and aliases in MLflow's model registry."""

import hashlib
import re
import shutil
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path

from mlflow.entities.model_registry import ModelVersion
from mlflow.exceptions import MlflowException

from aerodet.config.request import MODEL_NAME
from aerodet.errors import AerodetError, UserError
from aerodet.files import made_once
from aerodet.inference.folder import ModelFolder
from aerodet.platform.storage import Store
from aerodet.platform.tracking import Tracker

CHAMPION = "champion"
ARTIFACT_PATH = "model"
# Set on a version while it is champion by its score. A champion without it was chosen by hand, here or in MLflow's
# UI, and is pinned.
EARNED_TAG = "champion_by_score"

_REFERENCE = re.compile(rf"(?:models:/)?(?P<name>{MODEL_NAME.pattern})(?:@(?P<alias>[\w-]+)|/(?P<version>\d{{1,9}}))?")
_MISSING = ("RESOURCE_DOES_NOT_EXIST", "INVALID_PARAMETER_VALUE")  # MLflow gives the second for a missing alias


class Registry:
    def __init__(self, tracker: Tracker, store: Store, cache: Path) -> None:
        self.client = tracker.client
        self.store = store
        self.cache = cache

    def register(self, name: str, model: ModelFolder, run_id: str, tags: Mapping[str, str]) -> ModelVersion:
        """Make the model a version of `name`, unless its run already has one."""
        from aerodet.platform.packaging import save_mlflow_model

        if earlier := self.client.search_model_versions(f"name = '{name}' AND run_id = '{run_id}'"):
            return earlier[0]
        with tempfile.TemporaryDirectory() as scratch:
            save_mlflow_model(model, Path(scratch, ARTIFACT_PATH))
            for cache in list(Path(scratch).rglob("__pycache__")):  # left by MLflow's trial run of the model
                shutil.rmtree(cache)
            tags = {**tags, "sha256": _digest(Path(scratch, ARTIFACT_PATH))}
            self.client.log_artifacts(run_id, f"{scratch}/{ARTIFACT_PATH}", ARTIFACT_PATH)
        source = f"{self.client.get_run(run_id).info.artifact_uri}/{ARTIFACT_PATH}"
        description = "Trained on generated data." if model.generated_data else None
        with self.store.lock(name):
            if not self.client.search_registered_models(f"name = '{name}'"):
                self.client.create_registered_model(name)
            return self.client.create_model_version(name, source, run_id, dict(tags), description=description)

    def find(self, reference: str) -> ModelVersion:
        """From `name` (its champion), `name@alias`, `name/3`, or any of them as a `models:/` URI."""
        match = _REFERENCE.fullmatch(reference)
        if not match:
            raise UserError(f"{reference!r} is neither a model folder nor of the form name, name@alias or name/3.")
        name, alias, number = match.group("name", "alias", "version")
        if number:
            version = _unless_missing(lambda: self.client.get_model_version(name, number))
        else:
            version = self.holder(name, alias or CHAMPION)
        if version:
            return version
        if model := _unless_missing(lambda: self.client.get_registered_model(name)):
            known = ", ".join(f"{name}@{each} is {name}/{held}" for each, held in model.aliases.items())
            raise UserError(f"The registry has no {reference}; {known or 'it has no aliases'}.")
        names = ", ".join(model.name for model in self.client.search_registered_models(max_results=20))
        raise UserError(f"The registry has no model called {name}; it holds {names or 'none yet'}.")

    def versions(self, name: str | None = None) -> list[ModelVersion]:
        condition = name and f"name = '{name}'"
        versions = list(page := self.client.search_model_versions(condition))
        while page.token:
            versions += (page := self.client.search_model_versions(condition, page_token=page.token))
        return versions

    def holder(self, name: str, alias: str) -> ModelVersion | None:
        return _unless_missing(lambda: self.client.get_model_version_by_alias(name, alias))

    def download(self, version: ModelVersion, target: Path) -> None:
        """Write the whole MLflow model as the folder `target`."""
        if not version.run_id or "detector" not in version.tags:
            raise UserError(f"{label_of(version)} was not registered by aerodet.")
        with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
            folder = Path(self.client.download_artifacts(version.run_id, ARTIFACT_PATH, scratch))
            if _digest(folder) != version.tags["sha256"]:
                raise AerodetError(f"The files of {label_of(version)} are not the ones that were registered.")
            folder.replace(target)

    def open(self, version: ModelVersion) -> ModelFolder:
        """A run has one model, which never changes, so it is downloaded once."""
        return ModelFolder.open(made_once(self.cache / str(version.run_id), lambda path: self.download(version, path)))

    def contend(self, challenger: ModelVersion, alias: str, beats: Callable[[ModelVersion], bool]) -> None:
        """Move the alias to the challenger if it is free, or if the challenger beats a holder that is not pinned."""
        while True:
            holder = self.holder(challenger.name, alias)
            if holder and (holder.version == challenger.version or self.pinned(holder, alias) or not beats(holder)):
                return
            # Comparing can take minutes, so the lock covers only the swap, and a new holder means another round.
            with self.store.lock(challenger.name):
                if _identity(self.holder(challenger.name, alias)) == _identity(holder):
                    self._move(alias, challenger, earned=True)
                    return

    def promote(self, version: ModelVersion, pin: bool) -> None:
        with self.store.lock(version.name):
            self._move(CHAMPION, version, earned=not pin)

    @staticmethod
    def pinned(holder: ModelVersion, alias: str = CHAMPION) -> bool:
        return alias == CHAMPION and holder.tags.get(EARNED_TAG) != "true"

    def _move(self, alias: str, version: ModelVersion, earned: bool) -> None:
        name, former = version.name, self.holder(version.name, alias)
        if alias == CHAMPION:  # before the alias, so that a crash between the two pins nothing by accident
            self.client.set_model_version_tag(name, version.version, EARNED_TAG, str(earned).lower())
        self.client.set_registered_model_alias(name, alias, version.version)
        if alias == CHAMPION and former and former.version != version.version:
            self.client.set_model_version_tag(name, former.version, EARNED_TAG, "false")


def label_of(version: ModelVersion) -> str:
    return f"{version.name}/{version.version}"


def _digest(folder: Path) -> str:
    """The SHA-256 of what `sha256sum` prints for all files, in the order of their names."""
    lines = []
    for name in sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()):
        with (folder / name).open("rb") as file:
            lines.append(f"{hashlib.file_digest(file, 'sha256').hexdigest()}  {name}\n")
    return hashlib.sha256("".join(lines).encode()).hexdigest()


def _identity(version: ModelVersion | None) -> tuple[str, str | None] | None:
    return (version.version, version.tags.get(EARNED_TAG)) if version else None


def _unless_missing[T](get: Callable[[], T]) -> T | None:
    try:
        return get()
    except MlflowException as error:
        if error.error_code in _MISSING:
            return None
        raise
