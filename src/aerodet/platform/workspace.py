"""The workspace, and the store and tracker that it is configured to use."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from aerodet.errors import UserError
from aerodet.inference.folder import ModelFolder
from aerodet.platform.servers import Servers
from aerodet.platform.storage import Store, open_store

if TYPE_CHECKING:
    from aerodet.data.source import Reader
    from aerodet.platform.registry import Registry
    from aerodet.platform.storage.s3 import S3Store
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

    @property
    def has_servers(self) -> bool:
        """Whether other machines could share its store and its tracker."""
        return self.store.uri.startswith("s3://") and self.tracking_uri.startswith(("http://", "https://"))

    @cached_property
    def tracker(self) -> "Tracker":
        from aerodet.platform.tracking import Tracker

        return Tracker(self.tracking_uri, f"{self.store.uri}/mlflow")

    @cached_property
    def registry(self) -> "Registry":
        from aerodet.platform.registry import Registry

        return Registry(self.tracker, self.store, self.cache / "models")

    @contextmanager
    def reader(self, only_for: tuple[str, ...] = ()) -> Iterator["Reader"]:
        """The data that it reads lasts until the block ends."""
        from aerodet.data.source import Reader

        self.cache.mkdir(exist_ok=True)
        # Not in the system's temporary folder, which is often too small for an unpacked data set.
        with tempfile.TemporaryDirectory(prefix="unpacked-", dir=self.cache) as scratch:
            yield Reader(Path(scratch), self.cache, self.download, only_for)

    def bucket(self, uri: str) -> "S3Store":
        """Another place on the server that this workspace uses."""
        from aerodet.platform.storage.s3 import S3Store

        return S3Store(uri, self.cache / "store", self._credentials)

    def download(self, uri: str, folder: Path) -> Path:
        bucket, _, key = uri.removeprefix("s3://").partition("/")
        return self.bucket(f"s3://{bucket}").copy_out(key.strip("/"), folder)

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
