"""Faults in the real parts. A run either goes on, or stops with a clear message and can be resumed."""

import json
import re
import shutil
import signal
import sys
import time

import psutil
import pytest
import torch

from aerodet.config.plan import Plan
from aerodet.platform.processes import end_session
from aerodet.platform.ray.train import RESTARTS
from aerodet.platform.workspace import Workspace
from aerodet.training.team import Team
from aerodet.training.trainer import Reporter, Trainer
from tests.helpers import aerodet, aerodet_json, last_log, processes_of
from tests.running import SAVING_EVERY_STEP, further, started, the_job

pytestmark = pytest.mark.slow

OUTAGE_SECONDS = 30


def test_outages_and_killed_workers_change_nothing(home, visdrone_folder, tmp_path):
    if not shutil.which("minio"):
        pytest.skip("minio is not on PATH")
    servers = Workspace().servers
    servers.up()
    try:
        with started("run", "--data", visdrone_folder, *SAVING_EVERY_STEP, "--epochs", 4) as process:
            job = the_job("scenes")
            for name in ("minio", "mlflow"):
                further(job)
                end_session(json.loads((home / "servers/state.json").read_text())[name]["pid"])
                time.sleep(OUTAGE_SECONDS)
                servers.up()
            for _ in range(RESTARTS + 1):  # more often than Ray itself restarts a team
                further(job)
                (worker,) = (
                    each for each in psutil.Process(process.pid).children(True) if "RayTrainWorker" in each.cmdline()[0]
                )
                threads = len(worker.cpu_affinity())
                worker.kill()
            assert process.wait(300) == 0, process.stderr.read() + last_log()
            assert "resumed at step" in process.stderr.read()

        torch.set_num_threads(threads)
        alone = Trainer(job.require(Plan), job.data, tmp_path, Team(), Reporter())
        torch.testing.assert_close(job.model().detector().state_dict(), alone.fit().state_dict(), rtol=0, atol=0)
        history = job.workspace.tracker.client.get_metric_history(job.tracked_id, "train/loss")
        assert sorted(point.step for point in history) == list(range(1, alone.progress.step + 1))
    finally:
        servers.down()


def test_ctrl_c_a_torn_checkpoint_and_a_damaged_shard_are_got_over_on_other_workers(home, visdrone_folder):
    with started("run", "--data", visdrone_folder, *SAVING_EVERY_STEP, "--epochs", 4) as process:
        further(job := the_job("scenes"), 5)
        process.send_signal(signal.SIGINT)
        assert "go on with `aerodet runs resume" in process.communicate()[1]
    assert not processes_of(home)

    *_, older, newest = sorted(home.glob("store/runs/*/detectors/*/checkpoints/step-*"))
    newest.write_bytes(newest.read_bytes()[:-1000])
    (shard,) = home.glob("store/data/*/shard-*")
    whole = shard.read_bytes()
    shard.write_bytes(whole[:5000] + bytes(100) + whole[5100:])
    shutil.rmtree(home / "cache/images")
    assert f"{shard} is damaged" in aerodet("runs", "resume", job.run.id, status=1).stderr

    said = aerodet("runs", "resume", job.run.id, "--workers", 2).stderr
    assert f"{newest.name} is damaged" in said
    assert f"resumed at step {int(older.name[5:14])}, on 2 CPU workers" in said
    assert shard.read_bytes() == whole
    assert not processes_of(home)


FULL_DISK = """
import os, pathlib, subprocess, sys, time
home, command = pathlib.Path(os.environ["AERODET_HOME"]), [sys.executable, "-m", "aerodet"]
subprocess.run(["mount", "-t", "tmpfs", "-o", "size=100m", "none", home], check=True)
with subprocess.Popen([*command, *sys.argv[1:]]) as first:
    while not list(home.glob("store/runs/*/detectors/*/checkpoints/step-*")) and first.poll() is None:
        time.sleep(0.1)
    while first.poll() is None:  # again and again, since the run frees a little as it goes
        subprocess.run(["sh", "-c", "cat /dev/zero >> filler"], cwd=home, stderr=subprocess.DEVNULL)
        time.sleep(0.2)
(home / "filler").unlink()
print("status", first.returncode, file=sys.stderr, flush=True)
sys.exit(subprocess.run([*command, "runs", "resume", next(home.glob("store/runs/*")).name]).returncode)
"""


def test_a_full_disk_stops_the_run_and_it_resumes_once_there_is_room(home, visdrone_folder):
    home.mkdir()
    command = ["unshare", "--map-root-user", "--mount", sys.executable, "-c", FULL_DISK]
    said = aerodet("run", "--data", visdrone_folder, *SAVING_EVERY_STEP, "--epochs", 4, command=command).stderr
    stopped, resumed = said.split("status 1\n")
    assert re.search("is full|No space left", stopped.splitlines()[-1]) and "Traceback" not in said
    assert "resumed at step" in resumed
    assert not processes_of(home)


def test_two_runs_at_once_both_finish(home, visdrone_folder):
    options = ["--data", visdrone_folder, "--detectors", "scout-n", "--epochs", 1, "--set", "width=0.25"]
    with started("run", *options) as first, started("run", *options, "--set", "train.lr=1e-5") as second:
        said = first.communicate()[1] + second.communicate()[1]
    assert (first.returncode, second.returncode) == (0, 0), said
    assert said.count("Waiting for another run") == 1
    assert Workspace().open_model("scenes").plan.detector.train.lr > 1e-5
    assert [run["state"] for run in aerodet_json("runs", "list")] == ["finished"] * 2
