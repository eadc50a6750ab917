"""kubectl, and what the tests ask of it."""

import base64
import json
import os
import subprocess
from functools import cache
from pathlib import Path

import yaml

ROOT = Path(__file__).parents[2]


def run(*command, check=True, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=120, **options)
    assert not (check and done.returncode), done.stderr
    return done.stdout.strip()


@cache
def rendered(overlay):
    return list(yaml.safe_load_all(run("kubectl", "kustomize", ROOT / "k8s" / "overlays" / overlay)))


class Kube:
    def __init__(self, folder):
        self.folder = folder
        self.environment = {"PATH": os.environ["PATH"], "HOME": str(folder), "KUBECONFIG": str(folder / "admin")}

    def __call__(self, *arguments, **options):
        return run("kubectl", *arguments, env=self.environment, **options)

    def write_config(self, user, token):
        config = {
            "clusters": [
                {"name": "test", "cluster": {"server": "https://127.0.0.1:6443", "insecure-skip-tls-verify": True}}
            ],
            "users": [{"name": user, "user": {"token": token}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": user, "namespace": "kubeflow"}}],
            "current-context": "test",
        }
        (self.folder / user).write_text(json.dumps({"apiVersion": "v1", "kind": "Config"} | config))

    def get(self, *what):
        return json.loads(self("get", *what, "--output=json"))

    def apply(self, *documents, dry=False):
        options = ["--server-side", "--validate=strict", *["--dry-run=server"] * dry]
        return self("apply", *options, "--filename=-", input=yaml.safe_dump_all(documents))

    def set_status(self, kind, name, status):
        self("patch", kind, name, "--subresource=status", "--type=merge", "--patch", json.dumps({"status": status}))

    def secret(self, name, namespace="kubeflow"):
        encoded = self.get("secret", name, "--namespace", namespace)["data"]
        return {key: base64.b64decode(value).decode() for key, value in encoded.items()}

    def variables(self, container, namespace="kubeflow"):
        """As the kubelet would give them to a container. A reference to nothing is an error."""
        variables = {}
        for source in container.get("envFrom", []):
            if "secretRef" in source:
                variables |= self.secret(source["secretRef"]["name"], namespace)
            else:
                variables |= self.get("configmap", source["configMapRef"]["name"], "--namespace", namespace)["data"]
        for variable in container.get("env", []):
            if source := variable.get("valueFrom", {}).get("secretKeyRef"):
                variables[variable["name"]] = self.secret(source["name"], namespace)[source["key"]]
            else:
                variables[variable["name"]] = variable.get("value", "")
        return variables
