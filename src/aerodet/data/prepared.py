"""The prepared copy of a data set: shards of image bytes, a Parquet index, and a manifest that is written last."""

import hashlib
import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from aerodet.data.dataset import Dataset, Location, Marks, Sample, damaged
from aerodet.errors import UserError, check_format

FORMAT_VERSION = 1
MANIFEST = "manifest.json"
INDEX = "index.parquet"
SHARD_BYTES = 256 * 2**20

_FACTS = {
    "name": pa.string(),
    "split": pa.string(),
    "digest": pa.string(),
    "width": pa.int32(),
    "height": pa.int32(),
    "coco_id": pa.string(),
}
_MARKS = {"boxes": pa.list_(pa.float32()), "labels": pa.list_(pa.int64()), "kinds": pa.list_(pa.uint8())}
_SCHEMA = pa.schema(_FACTS | _MARKS | {"shard": pa.int32(), "offset": pa.int64(), "length": pa.int64()})


def content_hash(data: Dataset) -> str:
    """Changes with any image, label, split or class, and not with where the files lie."""
    digest = hashlib.sha256(json.dumps(_manifest(data)).encode())
    for sample in data.samples:
        digest.update(json.dumps([*(getattr(sample, name) for name in _FACTS), len(sample.marks)]).encode())
        for name in _MARKS:
            digest.update(getattr(sample.marks, name).tobytes())
    return digest.hexdigest()


def prepared_files(data: Dataset) -> Iterator[tuple[str, bytes | bytearray]]:
    """The names and contents of the copy's files, in the order in which to store them."""
    rows = []
    number, shard = 0, bytearray()
    for sample in data.samples:
        if len(shard) >= SHARD_BYTES:
            yield _shard_name(number), shard
            number, shard = number + 1, bytearray()
        image = sample.location.read()
        if hashlib.sha256(image).hexdigest() != sample.digest:
            raise UserError(f"{sample.location.path} changed while the data was being prepared; run again.")
        rows.append(
            {name: getattr(sample, name) for name in _FACTS}
            | {name: getattr(sample.marks, name).ravel() for name in _MARKS}
            | {"shard": number, "offset": len(shard), "length": len(image)}
        )
        shard += image
    yield _shard_name(number), shard

    index = pa.BufferOutputStream()
    pq.write_table(pa.Table.from_pylist(rows, _SCHEMA), index, write_page_checksum=True)
    yield INDEX, index.getvalue().to_pybytes()
    yield MANIFEST, json.dumps(_manifest(data) | {"splits": data.counts()}, indent=2).encode()


def is_prepared(folder: Path) -> bool:
    return (folder / MANIFEST).is_file() and (folder / INDEX).is_file()


def open_prepared(folder: Path) -> Dataset:
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        check_format(f"The prepared data {folder.name}", manifest["format_version"], FORMAT_VERSION)
        table = pq.read_table(folder / INDEX, page_checksum_verification=True)
    except (OSError, ValueError):
        raise damaged(folder) from None
    boxes, labels, kinds = (table[name].to_numpy() for name in _MARKS)
    samples = [
        Sample(
            location=Location(
                folder / _shard_name(row.pop("shard")), row.pop("offset"), row.pop("length"), row["digest"]
            ),
            marks=Marks(np.reshape(boxes[index], (-1, 4)), labels[index], kinds[index]),
            **row,
        )
        for index, row in enumerate(table.drop_columns(list(_MARKS)).to_pylist())
    ]
    categories = {int(number): label for number, label in manifest["categories"].items()}
    return Dataset(manifest["format"], manifest["classes"], samples, notes=manifest["notes"], categories=categories)


def _manifest(data: Dataset) -> dict[str, object]:
    facts = ("format", "classes", "categories", "notes")
    return {"format_version": FORMAT_VERSION} | {name: getattr(data, name) for name in facts}


def _shard_name(number: int) -> str:
    return f"shard-{number:05}.bin"
