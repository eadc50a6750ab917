"""Stands in for KubeRay's operator and the kubelet, which need containers. All else in these tests is real."""

import ssl
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from ray.job_submission import JobSubmissionClient

STATES = {"SUCCEEDED": "Complete", "FAILED": "Failed"}


class Operator(threading.Thread):
    """Runs each RayJob's own entrypoint, with its head's own variables, on a Ray cluster that is already there."""

    def __init__(self, kube, ray_cluster):
        super().__init__(daemon=True)
        self.kube = kube
        headers = {"Authorization": f"Bearer {ray_cluster['RAY_AUTH_TOKEN']}"}
        self.ray = JobSubmissionClient(ray_cluster["AERODET_RAY_URL"], headers=headers)
        self.seen = {}
        """Every RayJob so far, by its uid."""
        self.holding = False
        """Whether new jobs are left waiting, as for a node."""
        self.stopping = threading.Event()
        self._running = set()

    def run(self):
        kubelet = self._serve_logs()
        while not self.stopping.wait(1.5):
            present = {job["metadata"]["uid"]: job for job in self.kube.get("rayjobs")["items"]}
            self.seen |= present
            for uid, job in present.items():
                if uid in self._running:
                    self._update(uid, job)
                elif "status" not in job and not self.holding:
                    self._begin(uid, job)
            for uid in self._running - present.keys():
                self.ray.stop_job(uid)
                self._running.remove(uid)
        kubelet.shutdown()

    def _begin(self, uid, job):
        name, spec = job["metadata"]["name"], job["spec"]
        (head,) = spec["rayClusterSpec"]["headGroupSpec"]["template"]["spec"]["containers"]
        variables = {"env_vars": self.kube.variables(head)}
        self.ray.submit_job(entrypoint=spec["entrypoint"], submission_id=uid, runtime_env=variables)
        self._running.add(uid)
        self.kube("delete", "pods", f"--selector=job-name={name}", "--force")
        pod = spec["submitterPodTemplate"]["spec"] | {"nodeName": "node"}
        metadata = {"name": f"submitter-{uid}", "labels": {"job-name": name}}
        self.kube.apply({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": pod})
        self.kube.set_status("rayjob", name, {"jobDeploymentStatus": "Running"})

    def _update(self, uid, job):
        if (info := self.ray.get_job_info(uid)).status in STATES:
            status = {"jobDeploymentStatus": STATES[info.status], "jobStatus": info.status, "message": info.message}
            self.kube.set_status("rayjob", job["metadata"]["name"], status)
            self._running.remove(uid)

    def _serve_logs(self):
        ray = self.ray

        class Logs(BaseHTTPRequestHandler):
            def do_GET(self):
                lines = ray.get_job_logs(self.path.split("/")[3].removeprefix("submitter-")).splitlines()
                self.send_response(200)
                self.end_headers()
                stamp = time.strftime("%Y-01-01T00:00:00")
                self.wfile.write("".join(f"{stamp}.{n:09}Z {line}\n" for n, line in enumerate(lines)).encode())

            def log_message(self, *_):
                pass

        server, context = ThreadingHTTPServer(("127.0.0.1", 0), Logs), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(*(self.kube.folder / "certs" / f"apiserver.{kind}" for kind in ("crt", "key")))
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        self.kube.apply({"apiVersion": "v1", "kind": "Node", "metadata": {"name": "node"}})
        place = {
            "addresses": [{"type": "InternalIP", "address": "127.0.0.1"}],
            "daemonEndpoints": {"kubeletEndpoint": {"Port": server.server_port}},
        }
        self.kube.set_status("node", "node", place)
        return server
