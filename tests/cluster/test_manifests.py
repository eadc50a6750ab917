"""The overlays and the generated RayJobs, against a real API server."""

import json
import re

import pytest
import yaml

from aerodet.platform.launch.compiled import NAMES, for_cluster
from aerodet.platform.launch.manifest import Cluster, ray_job
from aerodet.platform.launch.order import Order
from tests.cluster.kube import ROOT, rendered, run

pytestmark = pytest.mark.cluster

OVERLAYS = {"cpu": "kubeflow", "gpu": "kubeflow", "existing": "my-profile"}
RUN = "runs/" + "0123456789abcdef" * 2
ORDERS = [
    Order(work="train", key=f"{RUN}/detectors/{'x' * 64}", workers=3),
    Order(work="search", key=f"{RUN}/detectors/scout-n", workers=0, trials=16),
    Order(work="assess", key=RUN),
]


def objects_of(overlay):
    """The overlay's own, and the RayJobs that its settings give."""
    documents = rendered(overlay)
    (settings,) = (
        each["data"] for each in documents if (each["kind"], each["metadata"]["name"]) == ("ConfigMap", "aerodet")
    )
    cluster = Cluster(**yaml.safe_load(settings["AERODET_CLUSTER"]))
    jobs = [ray_job(order, cluster, "aerodet:0.1.0", "aerodet-data" * (overlay == "existing")) for order in ORDERS]
    for job in jobs:
        job["metadata"]["namespace"] = OVERLAYS[overlay]
    return [*documents, *jobs]


def pods_in(value):
    if isinstance(value, dict) and "containers" in value:
        yield value
    elif isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from pods_in(each)


def as_pod(spec, namespace, number=0):
    return {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": f"p{number}", "namespace": namespace}, "spec": spec}


@pytest.mark.parametrize("overlay", OVERLAYS)
def test_everything_is_valid_and_every_pod_is_restricted(kube, overlay):
    objects = objects_of(overlay)
    pods = [as_pod(spec, OVERLAYS[overlay], number) for number, spec in enumerate(pods_in(objects))]
    assert len(kube.apply(*objects, *pods, dry=True).splitlines()) == len(objects) + len(pods)
    assert all(len(each["metadata"]["name"]) <= 47 for each in objects)  # the operator's limit
    for pod in pods:
        for container in pod["spec"]["containers"]:
            assert container["resources"]["requests"] and re.search(r":(?!latest)", container["image"])


def test_the_server_would_have_refused_a_slip(kube):
    job = objects_of("cpu")[-1]
    with pytest.raises(AssertionError, match="ttlSecondsAfterFinish"):
        kube.apply(job | {"spec": job["spec"] | {"ttlSecondsAfterFinish": 1}}, dry=True)
    with pytest.raises(AssertionError, match="PodSecurity"):
        kube.apply(as_pod(next(pods_in(job)) | {"securityContext": {}}, "kubeflow"), dry=True)


@pytest.mark.parametrize(("namespace", "account"), [("kubeflow", "pipeline-runner"), ("my-profile", "default-editor")])
def test_the_pipelines_account_gains_what_the_launcher_needs_and_no_more(kube, namespace, account):
    def rights(account):
        listed = kube(
            "auth", "can-i", "--list", f"--namespace={namespace}", f"--as=system:serviceaccount:{namespace}:{account}"
        )
        return {" ".join(line.split()) for line in listed.splitlines()}

    needed = {"rayjobs.ray.io [] [] [create get patch delete]", "pods [] [] [list]", "pods/log [] [] [get]"}
    assert rights(account) - rights("default") == needed
    assert rights("aerodet-ray") == rights("default")


@pytest.mark.parametrize("overlay", OVERLAYS)
def test_whatever_is_referred_to_exists(kube, overlay):
    objects, namespace = objects_of(overlay), OVERLAYS[overlay]
    named = {(each["kind"], each["metadata"]["name"]): each for each in objects}
    for pod in pods_in(objects):
        assert ("ServiceAccount", pod.get("serviceAccountName", "aerodet-ray")) in named
        for container in [*pod["containers"], *pod.get("initContainers", [])]:
            assert kube.variables(container, namespace)
        for volume in pod.get("volumes", []):
            if "emptyDir" not in volume:
                claim = volume.get("persistentVolumeClaim")
                assert (
                    ("PersistentVolumeClaim", claim["claimName"])
                    if claim
                    else ("ConfigMap", volume["configMap"]["name"])
                ) in named

    for service, port in re.findall(r"(aerodet-[a-z]+)(?:\.kubeflow\.svc\.cluster\.local)?:(\d+)", json.dumps(objects)):
        spec, deployment = named["Service", service]["spec"], named["Deployment", service]["spec"]["template"]
        assert spec["ports"][0]["port"] == int(port) == deployment["spec"]["containers"][0]["ports"][0]["containerPort"]
        assert spec["selector"] == deployment["metadata"]["labels"]
    if launcher := named.get(("ConfigMap", "kfp-launcher")):
        keys = yaml.safe_load(launcher["data"]["providers"])["s3"]["default"]["credentials"]["secretRef"]
        assert {keys["accessKeyKey"], keys["secretKeyKey"]} <= kube.secret(keys["secretName"]).keys()

    secret = kube.secret("aerodet", namespace)
    for name in NAMES:
        _, platforms = yaml.safe_load_all(for_cluster(name, "team/aerodet:1"))
        for step in platforms["platforms"]["kubernetes"]["deploymentSpec"]["executors"].values():
            for source in step["configMapAsEnv"]:
                assert {key["configMapKey"] for key in source["keyToEnv"]} <= named[
                    "ConfigMap", source["configMapName"]
                ]["data"].keys()
            for source in (source for source in step["secretAsEnv"] if not source["optional"]):
                assert source["secretName"] == "aerodet"
                assert {key["secretKey"] for key in source["keyToEnv"]} <= secret.keys()


def test_installing_again_keeps_the_secrets(kube):
    before = kube.secret("aerodet"), kube.secret("aerodet-servers")
    run(ROOT / "k8s/make-secrets.sh", "kubeflow", env=kube.environment)
    assert (kube.secret("aerodet"), kube.secret("aerodet-servers")) == before
