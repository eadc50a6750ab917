"""Checking a data set, and uploading one for runs on a cluster."""

import yaml
from pydantic import BaseModel

from aerodet.config.data import Data
from aerodet.data.source import locate
from aerodet.data.summary import Summary, sample_picture
from aerodet.errors import UserError
from aerodet.files import staged
from aerodet.platform.workspace import Workspace


class Pushed(BaseModel):
    uri: str
    hash: str


def check(data: Data) -> Summary:
    """What the data holds and what is wrong with it. Its `usable` says whether anything would stop a run."""
    spec, workspace = locate(data), Workspace()
    with workspace.reader() as reader:
        dataset = reader.read(spec)
        summary = Summary.of(dataset, str(spec))
        if dataset.samples:
            with staged(picture := workspace.home / "checks" / f"{spec.name}.jpg") as path:
                path.write_bytes(sample_picture(dataset))
            summary.picture = str(picture)
    return summary


def push(data: Data, *, to: str | None = None) -> Pushed:
    """Check the data, and upload its prepared copy to the store or to the `s3://` URI `to`."""
    from aerodet.steps.prepare import store_prepared

    spec, workspace = locate(data), Workspace()
    if not (to or workspace.store.uri).startswith("s3://"):
        raise UserError("There is no bucket to push to; set AERODET_STORE to s3://BUCKET, or give one with --to.")
    store = workspace.bucket(to) if to else workspace.store
    store.probe()
    with workspace.reader() as reader:
        dataset = reader.read(spec)
        dataset.require_usable()
        prepared = store_prepared(dataset, store)
    # A data file, so that the URI is short, names the model, and follows the latest push.
    key = f"datasets/{spec.name}.yaml"
    store.write(key, yaml.safe_dump({"sources": [f"{store.uri}/{prepared.key}"]}).encode())
    return Pushed(uri=f"{store.uri}/{key}", hash=prepared.hash)
