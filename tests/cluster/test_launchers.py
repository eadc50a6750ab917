"""Pipelines and steps whose work runs on a Ray cluster: as RayJobs, and through the Jobs API."""

import json
import os
import re
import signal
import subprocess
import sys
import uuid

import pytest
import requests

from aerodet.config.request import Request
from aerodet.platform.launch.compiled import NAMES, for_cluster
from aerodet.platform.processes import end_session
from aerodet.platform.run import Failure, PreparedData
from aerodet.platform.workspace import Workspace
from aerodet.steps.begin import begin
from aerodet.steps.job import Job
from tests.cluster.operator import Operator
from tests.helpers import aerodet, last_log, wait_for
from tests.running import SAVING_EVERY_STEP, further, started, the_job

pytestmark = pytest.mark.cluster

# As pods do, each step gets a workspace of its own.
PIPELINE = """
import json, pathlib, sys, tempfile
from aerodet.platform.launch import executor, runner
plain = executor.run_step
executor.run_step = lambda command, own: plain(command, own | {"AERODET_HOME": tempfile.mkdtemp(dir=sys.argv[1])})
runner.execute_pipeline("train", pathlib.Path(sys.argv[1]), json.loads(sys.argv[2]))
"""
TRAIN_STEP = [sys.executable, "-c", "import sys; from aerodet.steps.train import train; train(sys.argv[1])"]


@pytest.fixture(scope="module")
def operator(kube, ray_cluster):
    (operator := Operator(kube, ray_cluster)).start()
    yield operator
    operator.stopping.set()
    operator.join()


@pytest.fixture
def pod(using, settings, folder, operator):
    """Puts the test where a step's pod is."""
    own = {"KUBECONFIG": str(folder / "runner"), "AERODET_NAMESPACE": "kubeflow", "AERODET_IMAGE": "team/aerodet:1"}
    with using(settings | own | {"KFP_POD_NAME": "first", "KFP_POD_UID": str(uuid.uuid4())}):
        yield
    operator.holding = False


def test_a_compiled_pipeline_ends_in_a_champion_and_shows_no_secret(pod, kube, operator, folder, tmp_path):
    form = {"detectors": "scout-n", "epochs": 1, "settings": "width=0.25 image_size=128", "name": "by-rayjob"}
    done = subprocess.run([sys.executable, "-c", PIPELINE, tmp_path, json.dumps(form)], capture_output=True, text=True)
    log = done.stdout + done.stderr
    assert done.returncode == 0, log[-6000:]
    assert "scout-n: on 1 CPU worker" in log  # from the job, through its submitter's log
    assert sorted(job["metadata"]["name"].split("-")[2] for job in operator.seen.values()) == ["evaluate", "train"]
    assert not kube.get("rayjobs")["items"]

    workspace = Workspace()
    version = workspace.registry.find("by-rayjob@champion")
    assert workspace.bucket("s3://aerodet-mlflow").sizes(f"{workspace.tracker.experiment_id}/{version.run_id}")
    assert requests.get(f"{workspace.tracking_uri}/api/2.0/mlflow/registered-models/search").status_code == 401
    (link,) = tmp_path.glob("outputs/*/prepare/mlflow")
    assert f"http://localhost:5000/#/experiments/{workspace.tracker.experiment_id}/runs/" in link.read_text()

    tracked = workspace.tracker.client.search_runs([workspace.tracker.experiment_id])
    places = [log, json.dumps(operator.seen), str(tracked), str(version), *(for_cluster(name, "x") for name in NAMES)]
    places += [(folder / f"{name}.log").read_text() for name in ("mlflow", "minio", "postgres")]
    for store, key in [
        (workspace.store, "runs"),
        (workspace.bucket("s3://aerodet-mlflow"), workspace.tracker.experiment_id),
    ]:
        places += [store.read(each).decode(errors="ignore") for each in store.sizes(key)]
    for name, secret in (kube.secret("aerodet") | kube.secret("aerodet-servers")).items():
        assert name == "MLFLOW_TRACKING_USERNAME" or not [place for place in places if secret in place], name


@pytest.fixture
def job(pod):
    return Job(begin(Request.checked("demo", detectors="scout-n", epochs=1)), "scout-n")


def test_a_step_fails_with_its_jobs_own_error_after_replacing_a_failed_job(job, kube, operator):
    job.run.put(PreparedData(hash="gone"))
    job.store.write(f"{job.model_key}/model.json", b"{}")
    step = [sys.executable, "-c", "import sys; from aerodet.steps.evaluate import evaluate; evaluate(sys.argv[1])"]
    operator.holding = True
    with subprocess.Popen([*step, job.key]) as first:
        (old,) = wait_for(lambda: kube.get("rayjobs")["items"])
        first.kill()
    kube.set_status("rayjob", old["metadata"]["name"], {"jobDeploymentStatus": "Failed", "reason": "DeadlineExceeded"})
    operator.holding = False

    assert subprocess.run([*step, job.key], timeout=300).returncode == 1
    assert job.run.require(Failure).message == "The store s3://aerodet has no data/gone."
    assert job.workspace.tracker.client.get_run(job.run.id).info.status == "FAILED"
    assert not kube.get("rayjobs")["items"]


def test_a_retry_attaches_and_sigterm_deletes_the_job(job, kube, operator):
    def owners():
        return {
            each["metadata"]["uid"]: each["metadata"]["ownerReferences"][0]["name"]
            for each in kube.get("rayjobs")["items"]
        }

    operator.holding = True
    with subprocess.Popen([*TRAIN_STEP, job.key]) as first:
        (uid,) = wait_for(owners)
        first.kill()
    with subprocess.Popen([*TRAIN_STEP, job.key], env=os.environ | {"KFP_POD_NAME": "second"}) as second:
        wait_for(lambda: owners() == {uid: "second"})
        second.send_signal(signal.SIGTERM)
    assert not owners()
    assert job.workspace.tracker.client.get_run(job.run.id).info.status == "KILLED"


def test_a_sweep_spreads_its_trials_over_the_nodes(using, settings, ray_cluster, visdrone_folder):
    options = ["--trials", 2, "--no-prune", "--epochs", 1, "--set", "width=0.25", "--name", "swept"]
    with using(settings | ray_cluster | {"AERODET_LAUNCHER": "jobs"}):
        done = aerodet("tune", "scout", "--data", visdrone_folder, *options, "--json")
        result = json.loads(done.stdout)
        assert Workspace().registry.find("swept").tags["pipeline_run"] == result["run_id"]
    assert "2 at a time" in done.stderr
    assert [trial["state"] for trial in result["trials"]] == ["finished"] * 2


def test_two_nodes_train_together_through_the_jobs_api_and_one_is_lost(
    using, settings, ray_cluster, operator, visdrone_folder, folder
):
    """It takes a node from the cluster, so it comes last."""
    arguments = ["run", "--data", visdrone_folder, *SAVING_EVERY_STEP, "--workers", 2, "--epochs", 4]
    with using(settings | ray_cluster | {"AERODET_LAUNCHER": "jobs"}):
        assert "RAY_AUTH_TOKEN" in aerodet(*arguments, status=2, env=os.environ | {"RAY_AUTH_TOKEN": "wrong"}).stderr
        with started(*arguments, "--json") as process:
            further(the_job("scenes"), 5)
            end_session(int((folder / "ray-1.pid").read_text()))
            printed, said = process.communicate(timeout=400)
        assert process.returncode == 0, said + last_log()
    assert re.search(r"resumed at step \d+, on 1 CPU worker", said)
    result = json.loads(printed)
    assert result["champion"]["ap50"] > 0.3
    ours = [
        each
        for each in operator.ray.list_jobs()
        if (each.submission_id or "").startswith(f"aerodet-{result['run_id'][:12]}")
    ]
    assert {each.entrypoint for each in ours} == {"python -m aerodet.steps"}
    assert settings["AWS_SECRET_ACCESS_KEY"] not in str(ours)
    log = "".join(operator.ray.get_job_logs(each.submission_id) for each in ours)
    assert "ip=10.77.0.2" in log and "ip=10.77.0.3" in log and "on 2 CPU workers" in log
