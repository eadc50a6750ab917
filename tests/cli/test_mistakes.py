"""A mistake gives status 2 and one line, before a run exists."""

import socket

import pytest

from tests.helpers import aerodet, aerodet_json


def refusal(*arguments):
    done = aerodet(*arguments, "--json", status=2)
    assert done.stdout == ""
    (sentence,) = done.stderr.splitlines()
    return sentence


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "--data", "/no/such/[b]folder"], "no folder or file /no/such/[b]folder"),
        (["run", "--data", "demo", "--detectors", "mfp-yollo"], "the nearest is mfp-yolo"),
        (["run", "--data", "demo", "--set", "loss.boxes=1"], "the nearest is loss.box"),
        (["run", "--data", "demo", "--epochs", "1", "--minutes", "1"], "not both"),
        (["eval", "--data", "demo"], "either a model or predictions"),
        (["eval", "--data", "demo", "--model", "x", "--protocol", "voc"], "no protocol"),
        (["predict", "x", "/no/such.jpg", "--out", "unused"], "no file or folder"),
    ],
)
def test_a_wrong_argument(home, arguments, message):
    assert message in refusal(*arguments)
    assert not (home / "runs").exists()


@pytest.fixture(params=["refuses", "never answers"])
def dead_server(request):
    with socket.socket() as server:
        server.bind(("127.0.0.1", 0))
        if request.param == "never answers":
            server.listen()
        yield f"127.0.0.1:{server.getsockname()[1]}"


def test_an_unreachable_store(home, dead_server, monkeypatch):
    monkeypatch.setenv("AERODET_STORE", "s3://bucket")
    monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://{dead_server}")
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "key")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "secret")
    assert f"The store s3://bucket at http://{dead_server} cannot be used" in refusal("run", "--data", "demo")
    assert not (home / "runs").exists()


def test_an_unreachable_tracker(home, dead_server, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://user:password@{dead_server}")
    assert f"The MLflow tracker http://{dead_server} cannot be used" in refusal("run", "--data", "demo")
    assert not (home / "runs").exists()


def test_models_lists_counts():
    info = aerodet_json("models", "mfp-yolo", "--set", "head.kind=coupled")
    assert (info["name"], info["parameters"], round(info["gflops"], 2)) == ("mfp-yolo", 1_202_578, 21.75)
