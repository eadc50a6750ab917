"""Runs that are stopped, resumed, outdone or broken, in a workspace with no server."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from aerodet.platform.workspace import Workspace
from tests.helpers import COMMAND, aerodet, aerodet_json, processes_of, wait_for

SCOUT = ["--detectors", "scout-n", "--set", "width=0.25"]


def test_a_stopped_run_resumes_and_a_worse_one_does_not_replace_it(home, visdrone_folder, tmp_path):
    def start(*arguments):
        return subprocess.Popen([*COMMAND, *map(str, arguments)], stderr=subprocess.PIPE, text=True)

    def newest_checkpoint():
        return max((path.name for path in home.glob("store/runs/*/detectors/*/checkpoints/step-*")), default="")

    data = shutil.copytree(visdrone_folder, tmp_path / "scenes")
    with start("run", "--data", data, *SCOUT, "--epochs", 6, "--set", "train.checkpoint_seconds=0.5") as first:
        wait_for(newest_checkpoint)
        first.kill()
    wait_for(lambda: not processes_of(home), seconds=20)
    (listed,) = aerodet_json("runs", "list")
    assert listed["state"] == "interrupted"

    shutil.rmtree(data)  # the run has its own copy
    before, run_id = newest_checkpoint(), listed["run_id"]
    with start("runs", "resume", run_id[:8]) as second:
        wait_for(lambda: newest_checkpoint() > before)
        assert aerodet_json("runs", "cancel", run_id)["state"] == "cancelled"
        assert f"resumed at step {int(before[5:14])}," in second.communicate()[1]
    assert not processes_of(home)

    result = aerodet_json("runs", "resume", run_id)
    assert result["run_id"] == run_id
    assert result["champion"]["ap50"] > 0.5
    assert len(list(home.glob("store/runs/*/detectors/*/checkpoints/step-*"))) == 2

    worse = aerodet_json(
        "run", "--data", visdrone_folder, *SCOUT, "--epochs", 1, "--set", "train.lr=1e-5", "--set", "image_size=128"
    )
    assert worse["detectors"][0]["version"] == 2
    assert worse["champion"] == result["champion"]
    assert len(list(home.glob("store/data/*"))) == 1
    assert "The challenger is worse" in Path(worse["report"]).read_text()
    states = [(run["run_id"], run["state"]) for run in aerodet_json("runs", "list")]
    assert states == [(worse["run_id"], "finished"), (run_id, "finished")]


def test_the_pipelines_own_form_with_one_detector_that_diverges(home, visdrone_folder, tmp_path):
    form = {
        "data": str(visdrone_folder),
        "detectors": "mfp-yolo, scout-n",
        "epochs": 1,
        "settings": "width=0.25 image_size=128 mfp-yolo:train.lr=1e30 'train.scale=[1, 1]'",
        "name": "python3-trap",
    }
    code = (
        "import json, pathlib, sys; from aerodet.platform.launch.runner import execute_pipeline; "
        "execute_pipeline('train', pathlib.Path(sys.argv[1]), json.loads(sys.argv[2]))"
    )
    done = subprocess.run([sys.executable, "-c", code, tmp_path, json.dumps(form)], capture_output=True, text=True)
    assert "mfp-yolo diverged" in done.stdout + done.stderr
    assert aerodet_json("runs", "list")[0]["state"] == "failed"
    assert Workspace().registry.find("python3-trap").tags["detector"] == "scout-n"


def test_a_fault_in_the_data_stops_the_run_with_its_place(home, visdrone_folder, tmp_path):
    data = shutil.copytree(visdrone_folder, tmp_path / "scenes")
    (label_file := next(data.glob("*/annotations/*.txt"))).write_text("1,2,3\n")
    assert f"{label_file}, line 1" in aerodet("run", "--data", data, status=2).stderr.splitlines()[-1]
    assert not processes_of(home)


def test_a_run_listens_on_loopback_only_and_calls_nobody(home, tmp_path):
    # The run gets a network of its own, so that even a regression reaches nothing.
    isolate = ["unshare", "--map-root-user", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "-"]
    usable = all(map(shutil.which, ["strace", "unshare", "ip"])) and not subprocess.run([*isolate, "true"]).returncode
    if not usable and not os.environ.get("CI"):
        pytest.skip("needs strace and network namespaces")
    trace = ["strace", "-f", "--seccomp-bpf", "-e", "trace=bind,connect,sendto", "-o", tmp_path / "calls"]
    # As a user's shell would be: without the switches that importing the platform has set in this process.
    plain = {name: value for name, value in os.environ.items() if name in ("PATH", "HOME", "AERODET_HOME")}
    options = [*SCOUT, "--epochs", 1, "--workers", 2, "--set", "image_size=64"]
    done = aerodet("run", "--data", "demo", *options, command=[*isolate, *trace, *COMMAND], env=plain)
    assert "on generated data" in done.stdout

    calls = re.findall(r'.*sin6?_port=htons\((\d+)\)[^"]*"([^"]+)".*', (tmp_path / "calls").read_text())
    assert len(calls) > 10
    loopback = {"127.0.0.1", "::1", "::ffff:127.0.0.1"}
    assert {(address, port) for port, address in calls if address not in loopback or port == "53"} == set()
