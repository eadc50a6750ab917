"""What every store can do."""

from abc import ABC, abstractmethod
from contextlib import AbstractContextManager
from pathlib import Path


class Store(ABC):
    """Files under keys such as `runs/ID/request.json`. A reader sees a whole file or none."""

    uri: str

    @abstractmethod
    def probe(self) -> None:
        """Raise a UserError within seconds unless the store can be written."""

    @abstractmethod
    def read(self, key: str) -> bytes | None:
        """None if there is no such file."""

    @abstractmethod
    def write(self, key: str, content: bytes | bytearray) -> None: ...

    @abstractmethod
    def upload(self, key: str, file: Path) -> None: ...

    @abstractmethod
    def download(self, key: str, file: Path) -> None: ...

    @abstractmethod
    def delete(self, key: str) -> None:
        """A missing file is no error."""

    @abstractmethod
    def keys(self, folder: str) -> list[str]:
        """Of the files directly in a folder, sorted."""

    @abstractmethod
    def sizes(self, folder: str) -> dict[str, int]:
        """The bytes of every file anywhere below a folder, by key."""

    def delete_folder(self, folder: str) -> None:
        for key in self.sizes(folder):
            self.delete(key)

    def forget(self, folder: str) -> None:  # noqa: B027 (only a store that keeps copies has anything to do)
        """Drop this machine's copy of a fetched folder."""

    @abstractmethod
    def fetch(self, folder: str) -> Path:
        """A local folder, for reading only, with the files of one that is finished and never changes."""

    @abstractmethod
    def lock(self, name: str) -> AbstractContextManager[object]:
        """Shuts out every other user of the store who asks for the same name. Hold it for seconds at most."""
