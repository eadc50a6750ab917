"""The workspace, and the store and tracker that it is configured to use."""

import os
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from aerodet.errors import UserError
from aerodet.inference.folder import ModelFolder
from aerodet.platform.servers import Servers
from aerodet.platform.storage import Store, open_store

if TYPE_CHECKING:
    from aerodet.platform.registry import Registry
    from aerodet.platform.tracking import Tracker


class Workspace:
    """Each of the two is what the environment names, else what `aerodet up` started, else a file in the workspace."""

    def __init__(self) -> None:
        self.home = Path(os.environ.get("AERODET_HOME") or "~/.aerodet").expanduser().resolve()
        try:
            self.home.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise UserError(f"The workspace {self.home} cannot be made ({error.strerror}); set AERODET_HOME.") from None
        self.cache = self.home / "cache"
        self.servers = Servers(self.home / "servers")

        served = self.servers.variables()
        self.tracking_uri = (
            os.environ.get("MLFLOW_TRACKING_URI")
            or served.get("MLFLOW_TRACKING_URI")
            or f"sqlite:///{self.home / 'mlflow.db'}"
        )
        store_uri = os.environ.get("AERODET_STORE") or served.get("AERODET_STORE") or str(self.home / "store")
        self._credentials = {} if os.environ.get("AERODET_STORE") else served
        self.store: Store = open_store(store_uri, self.cache / "store", self._credentials)

    @cached_property
    def tracker(self) -> "Tracker":
        from aerodet.platform.tracking import Tracker

        return Tracker(self.tracking_uri, f"{self.store.uri}/mlflow")

    @cached_property
    def registry(self) -> "Registry":
        from aerodet.platform.registry import Registry

        return Registry(self.tracker, self.store, self.cache / "models")

    def open_model(self, model: str | Path) -> ModelFolder:
        return ModelFolder.at(model) or self.registry.open(self.registry.find(str(model)))

    def child_environment(self) -> dict[str, str]:
        """Makes another process use this store and tracker, whatever is started or stopped meanwhile."""
        environment = os.environ | self._credentials
        if self._credentials:
            environment.pop("AWS_SESSION_TOKEN", None)
        return environment | {
            "AERODET_HOME": str(self.home),
            "AERODET_STORE": self.store.uri,
            "MLFLOW_TRACKING_URI": self.tracking_uri,
        }
