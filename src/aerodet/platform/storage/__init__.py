"""Where artifacts live: a folder, or a bucket on MinIO or any other S3 server."""

from collections.abc import Mapping
from pathlib import Path

from aerodet.errors import UserError
from aerodet.platform.storage.base import Store
from aerodet.platform.storage.folder import FolderStore


def open_store(uri: str, cache: Path, credentials: Mapping[str, str]) -> Store:
    if uri.startswith("s3://"):
        from aerodet.platform.storage.s3 import S3Store

        return S3Store(uri, cache, credentials)
    if "://" in uri:
        raise UserError(f"AERODET_STORE should be a folder or s3://bucket, not {uri}.")
    return FolderStore(Path(uri).expanduser().resolve())
