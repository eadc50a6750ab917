"""A bucket as the store. It uses plain S3 calls only, so MinIO, its forks and AWS all serve."""

import io
import shutil
import time
import uuid
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from email.utils import parsedate_to_datetime
from pathlib import Path
from typing import Any

import boto3
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from aerodet.errors import UserError
from aerodet.files import made_once
from aerodet.platform.storage.base import Store

LEASE_SECONDS = 120
"""A lock that is older than this belongs to a process that died."""
# These wait out about three minutes.
_PATIENT = Config(connect_timeout=10, retries={"mode": "standard", "total_max_attempts": 22})
_HASTY = Config(connect_timeout=4, read_timeout=4, retries={"total_max_attempts": 1})


class S3Store(Store):
    def __init__(self, uri: str, cache: Path, credentials: Mapping[str, str]) -> None:
        """Whatever `credentials` leaves out, boto3 finds in its usual places."""
        self.uri = uri.rstrip("/")
        self.bucket, _, self.prefix = f"{self.uri}/".removeprefix("s3://").partition("/")
        self._cache = cache
        self._credentials = credentials
        self._client = self._connect(_PATIENT)

    def _connect(self, config: Config) -> Any:
        try:
            return boto3.Session().client(
                "s3",
                endpoint_url=self._credentials.get("AWS_ENDPOINT_URL"),
                aws_access_key_id=self._credentials.get("AWS_ACCESS_KEY_ID"),
                aws_secret_access_key=self._credentials.get("AWS_SECRET_ACCESS_KEY"),
                config=config,
            )
        except (BotoCoreError, ValueError) as error:
            raise UserError(f"The settings for the store {self.uri} cannot be used ({error}).") from None

    def _at(self, key: str) -> dict[str, str]:
        return {"Bucket": self.bucket, "Key": self.prefix + key}

    def create_bucket(self) -> None:
        with suppress(self._client.exceptions.BucketAlreadyOwnedByYou):
            self._client.create_bucket(Bucket=self.bucket)

    def probe(self) -> None:
        with self._first_contact() as client:
            client.put_object(**self._at("probe"), Body=b"")

    @contextmanager
    def _first_contact(self) -> Iterator[Any]:
        """A client that gives up within seconds, and whose errors are the user's to mend."""
        client = self._connect(_HASTY)
        try:
            yield client
        except (BotoCoreError, ClientError) as error:
            reason = error.response["Error"].get("Message") if isinstance(error, ClientError) else error
            raise UserError(
                f"The store {self.uri} at {client.meta.endpoint_url} cannot be used "
                f"({' '.join(str(reason).split()).rstrip('.')}); "
                "check AERODET_STORE, AWS_ENDPOINT_URL and the keys, or start it with `aerodet up`."
            ) from None

    def read(self, key: str) -> bytes | None:
        try:
            return self._client.get_object(**self._at(key))["Body"].read()
        except self._client.exceptions.NoSuchKey:
            return None

    def write(self, key: str, content: bytes | bytearray) -> None:
        self._client.upload_fileobj(io.BytesIO(content), **self._at(key))

    def upload(self, key: str, file: Path) -> None:
        self._client.upload_file(str(file), **self._at(key))

    def download(self, key: str, file: Path) -> None:
        self._client.download_file(**self._at(key), Filename=str(file))

    def delete(self, key: str) -> None:
        self._client.delete_object(**self._at(key))

    def keys(self, folder: str) -> list[str]:
        pages = self._client.get_paginator("list_objects_v2").paginate(
            Bucket=self.bucket, Prefix=f"{self.prefix}{folder}/", Delimiter="/"
        )
        return sorted(item["Key"].removeprefix(self.prefix) for page in pages for item in page.get("Contents", []))

    def sizes(self, folder: str) -> dict[str, int]:
        return self._sizes(f"{folder}/")

    def _sizes(self, start: str) -> dict[str, int]:
        pages = self._client.get_paginator("list_objects_v2").paginate(Bucket=self.bucket, Prefix=self.prefix + start)
        items = (item for page in pages for item in page.get("Contents", []))
        return {item["Key"].removeprefix(self.prefix): item["Size"] for item in items}

    def forget(self, folder: str) -> None:
        shutil.rmtree(self._cache / folder, ignore_errors=True)

    def fetch(self, folder: str) -> Path:
        def download_all(target: Path) -> None:
            keys = self.keys(folder)
            if not keys:
                raise UserError(f"The store {self.uri} has no {folder}.")
            target.mkdir()
            for key in keys:
                self.download(key, target / Path(key).name)

        return made_once(self._cache / folder, download_all)

    def copy_out(self, key: str, folder: Path) -> Path:
        """Download a user's file, or a folder with all below it, and return the copy."""
        with self._first_contact() as client:
            client.list_objects_v2(Bucket=self.bucket, Prefix=self.prefix + key, MaxKeys=1)
        sizes = self._sizes(key)
        below = [each for each in sizes if f"{each}/".startswith(f"{key}/".lstrip("/")) and not each.endswith("/")]
        if not below:
            raise UserError(f"There is nothing at {self.uri}/{key}.")
        if sum(sizes[each] for each in below) > shutil.disk_usage(folder).free:
            raise UserError(f"{self.uri}/{key} is larger than the free space in {folder}.")
        root = folder / self.bucket

        def copy(each: str) -> None:
            if ".." in each.split("/"):
                raise UserError(f"{self.uri}/{each} would be written outside its folder.")
            (file := root / each.lstrip("/")).parent.mkdir(parents=True, exist_ok=True)
            self.download(each, file)

        with ThreadPoolExecutor(8) as pool:
            list(pool.map(copy, below))
        return root / key

    @contextmanager
    def lock(self, name: str) -> Iterator[None]:
        key, token = f"locks/{name}", uuid.uuid4().hex.encode()
        while not self._try_lock(key, token):
            time.sleep(0.2)
        try:
            yield
        finally:
            if self.read(key) == token:
                self.delete(key)

    def _try_lock(self, key: str, token: bytes) -> bool:
        try:
            held = self._client.get_object(**self._at(key))
        except self._client.exceptions.NoSuchKey:
            condition = {"IfNoneMatch": "*"}
        else:
            if held["Body"].read() == token:  # an earlier try went through, though its answer was lost
                return True
            # Both times are the server's, so the clocks of its clients do not matter.
            now = parsedate_to_datetime(held["ResponseMetadata"]["HTTPHeaders"]["date"])
            if (now - held["LastModified"]).total_seconds() < LEASE_SECONDS:
                return False
            condition = {"IfMatch": held["ETag"]}
        try:
            self._client.put_object(**self._at(key), Body=token, **condition)
        except ClientError as error:
            if error.response["ResponseMetadata"]["HTTPStatusCode"] in (404, 409, 412):
                return False
            raise
        return True
