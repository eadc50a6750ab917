import json
from dataclasses import replace

import pytest

from aerodet.data import prepared
from aerodet.data.demo import generate_demo
from aerodet.data.prepared import MANIFEST, content_hash, open_prepared, prepared_files
from aerodet.errors import UserError
from tests.helpers import with_marks


def write(data, folder):
    for name, content in prepared_files(data):
        (folder / name).write_bytes(content)
    return name


def test_a_copy_in_several_shards_holds_everything(small, tmp_path, monkeypatch):
    monkeypatch.setattr(prepared, "SHARD_BYTES", 100_000)
    assert write(small, tmp_path) == MANIFEST
    copy = open_prepared(tmp_path)
    assert len(list(tmp_path.glob("shard-*"))) > 1
    assert content_hash(copy) == content_hash(small)
    assert [sample.location.read() for sample in copy.samples] == [sample.location.read() for sample in small.samples]
    assert copy.generated


def test_the_hash_follows_every_label_and_class(small):
    first, *rest = small.samples
    edits = [with_marks(first, **{name: getattr(first.marks, name) + 1}) for name in ("boxes", "labels", "kinds")]
    variants = [replace(small, samples=[edit, *rest]) for edit in [*edits, replace(first, split="val")]]
    assert len({content_hash(data) for data in [small, replace(small, classes=small.classes[::-1]), *variants]}) == 6


def test_the_demo_is_the_same_every_time(demo, tmp_path):
    assert content_hash(generate_demo(tmp_path)) == content_hash(demo)


def test_a_newer_format_is_refused(small, tmp_path):
    write(small, tmp_path)
    (tmp_path / MANIFEST).write_text(json.dumps({"format_version": 99}))
    with pytest.raises(UserError, match="format version 99"):
        open_prepared(tmp_path)
