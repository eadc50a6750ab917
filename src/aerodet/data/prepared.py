"""The prepared copy of a data set: shards of image bytes, a Parquet index, and a manifest that is written last."""

import hashlib
import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from aerodet.data.dataset import Dataset, Location, Sample
from aerodet.errors import UserError, check_format

FORMAT_VERSION = 1
MANIFEST = "manifest.json"
INDEX = "index.parquet"
SHARD_BYTES = 256 * 2**20

_FACTS = {"name": pa.string(), "split": pa.string(), "digest": pa.string(), "width": pa.int32(), "height": pa.int32()}
_ARRAYS = {"boxes": pa.list_(pa.float32()), "labels": pa.list_(pa.int64()), "ignored": pa.list_(pa.float32())}
_SCHEMA = pa.schema(_FACTS | _ARRAYS | {"shard": pa.int32(), "offset": pa.int64(), "length": pa.int64()})


def content_hash(data: Dataset) -> str:
    """Changes with any image, label, split or class, and not with where the files lie."""
    digest = hashlib.sha256(json.dumps([FORMAT_VERSION, data.format, data.classes]).encode())
    for sample in data.samples:
        facts = [getattr(sample, name) for name in _FACTS]
        digest.update(json.dumps([*facts, len(sample.boxes), len(sample.ignored)]).encode())
        for name in _ARRAYS:
            digest.update(getattr(sample, name).tobytes())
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
            | {name: getattr(sample, name).ravel() for name in _ARRAYS}
            | {"shard": number, "offset": len(shard), "length": len(image)}
        )
        shard += image
    yield _shard_name(number), shard

    index = pa.BufferOutputStream()
    pq.write_table(pa.Table.from_pylist(rows, _SCHEMA), index)
    yield INDEX, index.getvalue().to_pybytes()
    manifest = {"format_version": FORMAT_VERSION, "format": data.format, "classes": data.classes}
    yield MANIFEST, json.dumps(manifest | {"splits": data.counts()}, indent=2).encode()


def open_prepared(folder: Path) -> Dataset:
    manifest = json.loads((folder / MANIFEST).read_bytes())
    check_format(f"The prepared data {folder.name}", manifest["format_version"], FORMAT_VERSION)
    table = pq.read_table(folder / INDEX)
    boxes, labels, ignored = (table[name].to_numpy() for name in _ARRAYS)
    samples = [
        Sample(
            location=Location(folder / _shard_name(row.pop("shard")), row.pop("offset"), row.pop("length")),
            boxes=np.reshape(boxes[index], (-1, 4)),
            labels=labels[index],
            ignored=np.reshape(ignored[index], (-1, 4)),
            **row,
        )
        for index, row in enumerate(table.drop_columns(list(_ARRAYS)).to_pylist())
    ]
    return Dataset(manifest["format"], manifest["classes"], samples)


def _shard_name(number: int) -> str:
    return f"shard-{number:05}.bin"
