import io
import tarfile
import zipfile

import pytest

from aerodet.data import archive
from aerodet.errors import UserError


def tar_of(path, *members):
    with tarfile.open(path, "w:gz") as tar:
        for name, fields in members:
            info = tarfile.TarInfo(name)
            for field, value in fields.items():
                setattr(info, field, value)
            tar.addfile(info, io.BytesIO(b"x" * info.size))
    return path


def zip_of(path, files):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as opened:
        for name, content in files.items():
            opened.writestr(name, content)
    return path


def unpack(path):
    return archive.unpack(path, path.parent / "inside" / "out", path.name)


@pytest.mark.parametrize("name", ["../../escaped", "a/../../../escaped", "..\\..\\escaped", "{}/escaped"])
@pytest.mark.parametrize("kind", ["zip", "tar"])
def test_nothing_is_written_outside(tmp_path, name, kind):
    name = name.format(tmp_path)
    path = zip_of(tmp_path / "a.zip", {name: "x"}) if kind == "zip" else tar_of(tmp_path / "a.tgz", (name, {"size": 1}))
    with pytest.raises(UserError, match="outside its folder"):
        unpack(path)
    assert not list(tmp_path.rglob("escaped"))


@pytest.mark.parametrize("type", [tarfile.SYMTYPE, tarfile.LNKTYPE, tarfile.FIFOTYPE])
def test_links_and_devices_are_refused(tmp_path, type):
    with pytest.raises(UserError, match="a link or a device"):
        unpack(tar_of(tmp_path / "a.tgz", ("link", {"type": type, "linkname": str(tmp_path)}), ("link/x", {"size": 1})))


def test_a_second_name_of_a_file_becomes_a_copy(tmp_path):
    root = unpack(tar_of(tmp_path / "a.tgz", ("./s/a", {"size": 3}), ("./s/b", {"type": b"1", "linkname": "./s/a"})))
    assert (root.name, (root / "b").read_bytes()) == ("s", b"xxx")


def test_the_unpacked_size_is_limited(tmp_path, monkeypatch):
    monkeypatch.setattr(archive, "MOST_BYTES", 1000)
    with pytest.raises(UserError, match="more than its limit"):
        unpack(zip_of(tmp_path / "a.zip", {"a": bytes(600), "b": bytes(600)}))
    assert not list(tmp_path.glob("inside/out/*"))


@pytest.mark.parametrize("encoding", ["utf-8", "cp437"])
def test_accents_in_a_zip_that_does_not_name_its_encoding(tmp_path, encoding):
    name = "été".encode(encoding)
    path = zip_of(tmp_path / "a.zip", {"Q" * len(name): "x"})
    path.write_bytes(path.read_bytes().replace(b"Q" * len(name), name))
    assert (unpack(path) / "été").read_text() == "x"


@pytest.mark.parametrize("name", ["a.zip", "a.tgz"])
def test_a_cut_off_archive_is_named(tmp_path, name):
    path = zip_of(tmp_path / name, {"a": "x"}) if name == "a.zip" else tar_of(tmp_path / name, ("a", {"size": 99_999}))
    path.write_bytes(path.read_bytes()[:-60])
    with pytest.raises(UserError, match=f"{name} cannot be unpacked"):
        unpack(path)
