"""The RayJob for an order: a Ray cluster of the size asked for, which lasts as long as the work."""

import math
import os
from importlib.metadata import version
from typing import Any, Self

from pydantic import Field, NonNegativeInt, PositiveInt

from aerodet.config.documents import parse_yaml, validated
from aerodet.config.schema import Section
from aerodet.platform import QUIET
from aerodet.platform.launch.order import ENTRYPOINT, ORDER_VARIABLE, Order

SETTINGS_NAME = "aerodet"
"""Of the ConfigMap and of the Secret."""
DATA_MOUNT = "/data"
USER = 1000

Manifest = dict[str, Any]


class Cluster(Section):
    """An overlay's cluster.yaml. Sizes are those of one worker pod."""

    gpus: NonNegativeInt = 0
    cores: PositiveInt = 4
    memory: str = "16Gi"
    shared_memory: str = "2Gi"
    head_memory: str = "6Gi"
    most_pods: PositiveInt = 4
    """For a sweep or a study, unless one trial needs more."""
    node_selector: dict[str, str] = Field(default_factory=dict)
    tolerations: list[dict[str, Any]] = Field(default_factory=list)
    image_pull_secrets: list[str] = Field(default_factory=list)
    start_minutes: PositiveInt = 60
    most_hours: PositiveInt = 168

    @classmethod
    def from_environment(cls) -> Self:
        what = "The cluster's settings (AERODET_CLUSTER)"
        return validated(cls, parse_yaml(os.environ.get("AERODET_CLUSTER", ""), what) or {}, what)

    def size(self, order: Order) -> tuple[int, int]:
        """The pods, and the GPUs of each. Without GPUs a pod is one worker."""
        a_pod = self.gpus or 1
        workers = order.workers or (1 if order.trials else a_pod)
        wanted = max(workers, min(workers * order.trials, self.most_pods * a_pod))
        pods = math.ceil(wanted / a_pod)
        return pods, math.ceil(wanted / pods) if self.gpus else 0


def ray_job(order: Order, cluster: Cluster, image: str, data_claim: str = "") -> Manifest:
    pods, gpus = cluster.size(order)

    def template(name: str, cores: float, memory: str, gpus: int = 0) -> Manifest:
        limits = {"memory": memory} | ({"nvidia.com/gpu": gpus} if gpus else {})
        container = {
            "name": name,
            "image": image,
            "env": [{"name": key, "value": value} for key, value in QUIET.items()],
            "resources": {"requests": limits | {"cpu": str(cores)}, "limits": limits},
            "securityContext": {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}},
        }
        return {
            # Ray's own connections do not pass through Istio's proxy, and a sidecar would outlive the job.
            "metadata": {"labels": {"app.kubernetes.io/name": "aerodet-ray", "sidecar.istio.io/inject": "false"}},
            "spec": {
                "serviceAccountName": "aerodet-ray",
                "automountServiceAccountToken": False,
                "imagePullSecrets": [{"name": secret} for secret in cluster.image_pull_secrets],
                "securityContext": {
                    "runAsNonRoot": True,
                    "runAsUser": USER,
                    "seccompProfile": {"type": "RuntimeDefault"},
                },
                "containers": [container],
            },
        }

    head, worker = template("head", 1, cluster.head_memory), template("worker", cluster.cores, cluster.memory, gpus)
    for node in (head, worker):
        _equip(node["spec"], order, cluster, data_claim)
    worker["spec"] |= {"nodeSelector": cluster.node_selector, "tolerations": cluster.tolerations}
    submitter = template("submitter", 0.2, "512Mi")
    submitter["spec"]["restartPolicy"] = "Never"
    group = {"groupName": "workers", "replicas": pods, "minReplicas": pods, "maxReplicas": pods}
    return {
        "apiVersion": "ray.io/v1",
        "kind": "RayJob",
        "metadata": {"name": order.name, "labels": {"aerodet/run": order.key.split("/")[1]}},
        "spec": {
            "entrypoint": ENTRYPOINT,
            # Should the step be killed outright and never come back, these still free the GPUs.
            "shutdownAfterJobFinishes": True,
            "ttlSecondsAfterFinished": 30,
            "preRunningDeadlineSeconds": 60 * cluster.start_minutes,
            "activeDeadlineSeconds": 3600 * cluster.most_hours,
            "submitterPodTemplate": submitter,
            "rayClusterSpec": {
                "rayVersion": version("ray"),
                "authOptions": {"mode": "token"},
                "headGroupSpec": {"rayStartParams": {"num-cpus": "0"}, "template": head},
                "workerGroupSpecs": [group | {"rayStartParams": {"num-cpus": str(cluster.cores)}, "template": worker}],
            },
        },
    }


def _equip(pod: Manifest, order: Order, cluster: Cluster, data_claim: str) -> None:
    """What a Ray node needs to do the work. Secrets go in by reference only."""
    (container,) = pod["containers"]
    container["env"].append({"name": ORDER_VARIABLE, "value": order.model_dump_json()})
    container["envFrom"] = [{"configMapRef": {"name": SETTINGS_NAME}}, {"secretRef": {"name": SETTINGS_NAME}}]
    # A container's own /dev/shm is 64 MB, which ends NCCL and Ray with a bus error.
    pod["volumes"] = [{"name": "shm", "emptyDir": {"medium": "Memory", "sizeLimit": cluster.shared_memory}}]
    container["volumeMounts"] = [{"name": "shm", "mountPath": "/dev/shm"}]
    if data_claim and order.work == "assess":  # the others read the prepared copy in the store
        pod["volumes"].append({"name": "data", "persistentVolumeClaim": {"claimName": data_claim}})
        container["volumeMounts"].append({"name": "data", "mountPath": DATA_MOUNT, "readOnly": True})
