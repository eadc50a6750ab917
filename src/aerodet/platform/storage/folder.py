"""A local folder as the store."""

import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

from filelock import FileLock

from aerodet.errors import UserError
from aerodet.files import staged
from aerodet.platform.storage.base import Store


class FolderStore(Store):
    def __init__(self, root: Path) -> None:
        self.root = root
        self.uri = str(root)

    def probe(self) -> None:
        try:
            self.root.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=self.root).close()
        except OSError as error:
            raise UserError(f"The store {self.root} cannot be written ({error.strerror}).") from None

    def read(self, key: str) -> bytes | None:
        try:
            return (self.root / key).read_bytes()
        except FileNotFoundError:
            return None

    def write(self, key: str, content: bytes | bytearray) -> None:
        with staged(self.root / key) as path:
            path.write_bytes(content)

    def upload(self, key: str, file: Path) -> None:
        with staged(self.root / key) as path:
            shutil.copyfile(file, path)

    def download(self, key: str, file: Path) -> None:
        shutil.copyfile(self.root / key, file)

    def delete(self, key: str) -> None:
        (self.root / key).unlink(missing_ok=True)

    def keys(self, folder: str) -> list[str]:
        return sorted(f"{folder}/{path.name}" for path in (self.root / folder).glob("*") if path.is_file())

    def sizes(self, folder: str) -> dict[str, int]:
        files = (path for path in (self.root / folder).rglob("*") if path.is_file())
        return {str(path.relative_to(self.root)): path.stat().st_size for path in files}

    def delete_folder(self, folder: str) -> None:
        with suppress(FileNotFoundError):
            shutil.rmtree(self.root / folder)

    def fetch(self, folder: str) -> Path:
        return self.root / folder

    def lock(self, name: str) -> FileLock:
        (self.root / "locks").mkdir(parents=True, exist_ok=True)
        return FileLock(self.root / "locks" / name)
