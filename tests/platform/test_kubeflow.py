"""The real kfp client against the stand-in for Kubeflow's REST API."""

import json
import subprocess

import pytest
import requests
import yaml

import aerodet as api
from aerodet.api.cluster import submit
from aerodet.config.experiments import Sweep
from aerodet.config.request import Request
from aerodet.steps.begin import begin
from aerodet.steps.forms import request_of
from tests.helpers import COMMAND, aerodet, aerodet_json
from tests.kubeflow import PROFILE, stand_in


@pytest.fixture
def backend(home, monkeypatch):
    monkeypatch.setenv("HOME", str(home))  # the client reads its own settings there
    with stand_in() as server:
        yield server


def test_upload_adds_a_version_only_when_something_changed(backend):
    first = aerodet_json("upload", "--image", "team/a:1", *backend.options)
    assert api.upload("team/a:1", backend.host) == first
    second = api.upload("team/a:2", backend.host)
    assert list(backend.versions["aerodet-sweep"])[-2:] == [first["sweep"], second["sweep"]]


def test_a_run_is_submitted_followed_cancelled_and_resumed(backend):
    with pytest.raises(api.UserError, match="aerodet upload"):
        api.run("demo", host=backend.host)
    api.upload("team/a:1", backend.host)
    done = aerodet(
        "run", "--data", "s3://b/scenes.zip", "--epochs", 3, "--set", "train.scale=[1, 2]", "--json", *backend.options
    )
    assert json.loads(done.stdout)["state"] == "finished" and "Train: succeeded" in done.stderr
    (form,) = (run["runtime_config"]["parameters"] for run in backend.runs.values())
    assert request_of("train", form).detectors[0].train.scale == (1, 2)

    backend.state = "RUNNING"
    run_id = submit(backend.host, "study", "demo", {"study": "heads", "seeds": 1})
    assert api.cancel(run_id[:8], host=backend.host).state == "cancelled"
    assert [(info.state, info.pipeline) for info in api.runs(host=backend.host)] == [
        ("cancelled", "study"),
        ("finished", "train"),
    ]
    backend.state = "FAILED"
    with pytest.raises(api.AerodetError, match="ended as failed"):
        api.resume(run_id, host=backend.host)
    assert list(backend.runs.values())[-1]["runtime_config"]["parameters"] == {"resume_run_id": run_id}


def test_a_users_own_files_reach_the_cluster_through_the_store(backend, using, servers, tmp_path):
    api.upload("team/a:1", backend.host)
    (detector := tmp_path / "mine.yaml").write_text(yaml.safe_dump(api.models("scout-n")[0].config | {"name": "mine"}))
    space = {"detector": str(detector), "parameters": {"loss.box": {"low": 1, "high": 9}}}
    with pytest.raises(api.UserError, match="AERODET_STORE"):
        api.tune(space, "demo", host=backend.host)
    with using(servers):
        api.tune(space, "demo", trials=3, prune=False, host=backend.host)
        expected = Sweep.of(space, "demo", trials=3, prune=False)
        detector.unlink()
        assert request_of("sweep", next(iter(backend.runs.values()))["runtime_config"]["parameters"]) == expected


def test_mistakes_are_named_before_anything_is_submitted(backend, tmp_path):
    with pytest.raises(api.UserError, match="aerodet data push"):
        api.run(tmp_path, host=backend.host)
    with pytest.raises(api.UserError, match="the token"):
        api.runs(host=api.Kubeflow(backend.host.url, PROFILE, "wrong"))
    backend.shutdown()
    backend.server_close()
    with pytest.raises(api.UserError, match="does not answer"):
        api.runs(host=backend.host.url)


def test_the_console_submits_to_its_host_and_shows_the_run_once_it_has_begun(backend, using, servers):
    backend.state = "PENDING"
    api.upload("team/aerodet:1", backend.host)
    command = [*COMMAND, "ui", "--port=0", *backend.options]
    with using(servers), subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as console:
        try:
            root, token = console.stdout.readline().split()[-1].split("/?token=")
            (browser := requests.Session()).headers["Authorization"] = f"Bearer {token}"
            form = {"data": "demo", "detectors": "scout-n", "epochs": "2", "action": "start"}
            queued = browser.post(f"{root}/new/train", form)
            ((kubeflow_run, remote),) = backend.runs.items()
            assert remote["runtime_config"]["parameters"]["epochs"] == 2
            assert backend.host.link(kubeflow_run) in queued.text

            run = begin(Request.checked("demo"))  # as its first pod does
            run.workspace.tracker.tie_to_kubeflow(run.id, kubeflow_run)
            assert browser.get(queued.url).url == f"{root}/runs/{run.id}"
            assert "cancelled" in browser.post(f"{root}/runs/{run.id}/cancel").text
            assert remote["state"] == "CANCELED"
            browser.post(f"{root}/runs/{run.id}/resume").raise_for_status()
            assert list(backend.runs.values())[-1]["runtime_config"]["parameters"] == {"resume_run_id": run.id}
        finally:
            console.terminate()
