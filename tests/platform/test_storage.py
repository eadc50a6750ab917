import time
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest

from aerodet.errors import UserError
from aerodet.platform.storage import open_store, s3


@pytest.fixture(params=["folder", "minio"])
def store(request, tmp_path):
    if request.param == "folder":
        return open_store(str(tmp_path / "store"), tmp_path / "cache", {})
    return open_store(f"s3://aerodet/{uuid.uuid4().hex}/", tmp_path / "cache", request.getfixturevalue("servers"))


def test_files_come_back_as_they_were_stored(store, tmp_path):
    store.probe()
    (tmp_path / "file").write_bytes(b"two")
    store.upload("a/2", tmp_path / "file")
    for key in ("a/1", "a/deeper/3", "ab/4"):
        store.write(key, b"one")
    assert store.keys("a") == ["a/1", "a/2"]
    assert (store.fetch("a") / "2").read_bytes() == b"two"
    store.delete("a/1")
    store.delete("a/1")
    assert (store.read("a/1"), store.read("a/2"), store.keys("nothing")) == (None, b"two", [])


def test_a_lock_lets_one_holder_in_at_a_time(store):
    def increment(_):
        with store.lock("counter"):
            count = int(store.read("count") or 0)
            time.sleep(0.01)
            store.write("count", str(count + 1).encode())

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(increment, range(12)))
    assert store.read("count") == b"12"


def test_the_lock_of_a_dead_process_is_taken_over(servers, tmp_path, monkeypatch):
    store = open_store("s3://aerodet", tmp_path, servers)
    store.write("locks/orphan", b"a dead holder")
    monkeypatch.setattr(s3, "LEASE_SECONDS", 1)
    with store.lock("orphan"):
        assert store.read("locks/orphan") != b"a dead holder"
    assert store.read("locks/orphan") is None


@pytest.mark.parametrize(
    ("uri", "change", "message"),
    [("s3://missing", {}, "bucket does not exist"), ("s3://aerodet", {"AWS_SECRET_ACCESS_KEY": "wrong"}, "signature")],
)
def test_a_wrong_bucket_or_key_is_named(servers, tmp_path, uri, change, message):
    with pytest.raises(UserError, match=message):
        open_store(uri, tmp_path, servers | change).probe()
