"""Carries out an order as a RayJob, from a step's pod."""

import json
import os
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from kubernetes import client, config
from kubernetes.client import ApiException
from urllib3.exceptions import HTTPError

from aerodet.errors import AerodetError
from aerodet.platform.launch.manifest import Cluster, Manifest, ray_job
from aerodet.platform.launch.order import Order

POLL_SECONDS = 2
PATIENCE_SECONDS = 300
"""For an API server that does not answer."""
FINAL = ("Complete", "Failed", "ValidationFailed")


def carry_out(order: Order) -> None:
    """Returns when the job has succeeded. However this ends, the RayJob is deleted, and its pods with it."""
    manifest = ray_job(
        order, Cluster.from_environment(), os.environ["AERODET_IMAGE"], os.environ.get("AERODET_DATA_CLAIM", "")
    )
    job = _RayJob(order.name, os.environ["AERODET_NAMESPACE"])
    try:
        job.attach_or_create(manifest)
        status = job.follow()
    finally:
        job.delete()
    if not _succeeded(status):
        reason = ": ".join(filter(None, [status.get("reason"), status.get("message", "").strip()[-500:]]))
        raise AerodetError(f"The RayJob {order.name} did not succeed ({reason or status.get('jobStatus')}).")


def _succeeded(status: Manifest) -> bool:
    return (status.get("jobDeploymentStatus"), status.get("jobStatus")) == ("Complete", "SUCCEEDED")


class _RayJob:
    def __init__(self, name: str, namespace: str) -> None:
        (config.load_kube_config if "KUBECONFIG" in os.environ else config.load_incluster_config)()
        self.name = name
        self.namespace = namespace
        self.jobs, self.core = client.CustomObjectsApi(), client.CoreV1Api()
        self._last_line = ""

    def attach_or_create(self, manifest: Manifest) -> None:
        # With the step's pod as its owner, the job goes when that pod is deleted.
        pod = {"name": os.environ.get("KFP_POD_NAME"), "uid": os.environ.get("KFP_POD_UID")}
        owned = {"ownerReferences": [{"apiVersion": "v1", "kind": "Pod"} | pod] if all(pod.values()) else []}
        manifest["metadata"] |= owned
        while not self._call(self.jobs.create_namespaced_custom_object, manifest, field_validation="Strict"):
            found = self._get() or {}
            status = found.get("status", {})
            if status.get("jobDeploymentStatus") in FINAL and not _succeeded(status):
                self.delete()
            elif found and "deletionTimestamp" not in found["metadata"]:
                self._call(self.jobs.patch_namespaced_custom_object, self.name, {"metadata": owned})
                print(f"Attached to the RayJob {self.name}.", flush=True)
                return
            time.sleep(POLL_SECONDS)
        print(f"Created the RayJob {self.name}.", flush=True)

    def follow(self) -> Manifest:
        """Its final status."""
        shown = None
        while found := self._get():
            status = found.get("status", {})
            if (state := status.get("jobDeploymentStatus")) != shown:
                print(f"The RayJob is {(shown := state)}.", flush=True)
            self._print_new_lines()
            if state in FINAL:
                return status
            time.sleep(POLL_SECONDS)
        return {"reason": "someone else deleted it"}

    def delete(self) -> None:
        self._call(self.jobs.delete_namespaced_custom_object, self.name)

    def _get(self) -> Manifest | None:
        return self._call(self.jobs.get_namespaced_custom_object, self.name)

    def _print_new_lines(self) -> None:
        """Of the submitter's pod, which relays the job's output. Until it runs, asking is an error."""
        recent = {"since_seconds": PATIENCE_SECONDS} if self._last_line else {}
        with suppress(ApiException, HTTPError):
            for pod in self.core.list_namespaced_pod(self.namespace, label_selector=f"job-name={self.name}").items:
                log = self.core.read_namespaced_pod_log(
                    pod.metadata.name, self.namespace, timestamps=True, _request_timeout=30, **recent
                )
                for stamp, _, text in (line.partition(" ") for line in log.splitlines()):
                    if stamp > self._last_line:
                        self._last_line = stamp
                        print(text, flush=True)

    def _call(self, method: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
        """None if the job is missing or, when creating, is already there."""
        creating = method == self.jobs.create_namespaced_custom_object
        deadline = time.monotonic() + PATIENCE_SECONDS
        while True:
            try:
                return method("ray.io", "v1", self.namespace, "rayjobs", *arguments, _request_timeout=30, **options)
            except ApiException as error:
                if error.status == (409 if creating else 404):
                    return None
                if error.status == 404:
                    raise AerodetError("The cluster has no RayJobs; install KubeRay.") from None
                if 400 <= error.status < 500 and error.status != 429:
                    raise AerodetError(f"Kubernetes refused: {json.loads(error.body)['message']}") from None
            except HTTPError:
                pass
            if time.monotonic() > deadline:
                raise AerodetError(f"Kubernetes has not answered for {PATIENCE_SECONDS} seconds.")
            time.sleep(POLL_SECONDS)
