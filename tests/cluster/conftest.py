"""A cluster without containers: a real API server, the manifests' own servers, and Ray on two hosts of their own.

It changes the network and /etc/hosts, so it needs the namespaces that `make test-cluster` gives it.
"""

import os
import secrets
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest
import requests

from aerodet.platform import QUIET
from aerodet.platform.processes import end_session
from tests.cluster.kube import ROOT, Kube, rendered, run
from tests.helpers import wait_for

SERVERS = "10.77.0.1"
NODES = ["10.77.0.2", "10.77.0.3"]


@pytest.fixture(scope="session")
def folder(tmp_path_factory):
    if not os.environ.get("AERODET_TEST_NAMESPACES") or not os.environ.get("AERODET_TEST_CRDS"):
        pytest.skip("run by `make test-cluster`, with AERODET_TEST_CRDS set")
    if not shutil.which("kube-apiserver") and not os.environ.get("CI"):
        pytest.skip("kube-apiserver is not on PATH")
    return tmp_path_factory.mktemp("cluster")


@pytest.fixture(scope="session")
def start(folder):
    """Starts a program in a session of its own, which is ended with the tests."""
    processes = []

    def start(name, command, environment=None):
        plain = {key: os.environ[key] for key in ("PATH", "HOME")} | (environment or {})
        with (folder / f"{name}.log").open("w") as log:
            options = {"env": plain, "cwd": folder, "stdout": log, "stderr": log, "start_new_session": True}
            processes.append(subprocess.Popen(list(map(str, command)), **options))
        return processes[-1]

    yield start
    for process in processes:
        end_session(process.pid)


def listening(port, host="127.0.0.1"):
    with socket.socket() as probe:
        return probe.connect_ex((host, port)) == 0


@pytest.fixture(scope="session")
def kube(folder, start):
    """With the cpu overlay in `kubeflow` and the existing one in `my-profile`, both under `restricted`."""
    token, kube = secrets.token_hex(16), Kube(folder)
    (folder / "tokens").write_text(f"{token},admin,admin,system:masters\n")
    run("openssl", "genrsa", "-out", folder / "accounts.key", 2048)
    start("etcd", ["etcd", "--data-dir=etcd"])
    flags = """--etcd-servers=http://127.0.0.1:2379 --bind-address=127.0.0.1 --advertise-address=127.0.0.1
        --endpoint-reconciler-type=none --authorization-mode=RBAC --token-auth-file=tokens --cert-dir=certs
        --service-account-key-file=accounts.key --service-account-signing-key-file=accounts.key
        --service-account-issuer=test --service-cluster-ip-range=10.96.0.0/24"""
    start("kube-apiserver", ["kube-apiserver", *flags.split()])
    kube.write_config("admin", token)
    wait_for(lambda: kube("get", "--raw=/readyz", check=False) == "ok")
    kube("apply", "--server-side", "--filename", os.environ["AERODET_TEST_CRDS"])
    wait_for(lambda: kube("get", "--raw=/apis/ray.io/v1/rayjobs", check=False))

    theirs = {"AWS_ACCESS_KEY_ID": "theirs", "AWS_SECRET_ACCESS_KEY": "theirs"}
    for namespace, overlay, options in [("kubeflow", "cpu", []), ("my-profile", "existing", ["--existing"])]:
        kube("create", "namespace", namespace)
        kube("label", "namespace", namespace, "pod-security.kubernetes.io/enforce=restricted")
        for account in ("default", "pipeline-runner", "default-editor"):  # Kubernetes's and Kubeflow's
            kube("create", "serviceaccount", account, "--namespace", namespace)
        run(ROOT / "k8s/make-secrets.sh", namespace, *options, env=kube.environment | theirs)
        kube.apply(*rendered(overlay))
    kube.write_config("runner", kube("create", "token", "pipeline-runner", "--namespace=kubeflow", "--duration=2h"))
    return kube


@pytest.fixture(scope="session")
def settings(folder, start, kube):
    """The variables of a step's pod, once the servers that they name are running as their manifests say."""
    run("ip", "link", "add", "hub", "type", "bridge")
    run("ip", "address", "add", f"{SERVERS}/24", "dev", "hub")
    run("ip", "link", "set", "hub", "up")
    names = "aerodet-minio aerodet-mlflow aerodet-postgres"
    (folder / "hosts").write_text(f"127.0.0.1 localhost\n{SERVERS} {names} {socket.gethostname()}\n")
    run("mount", "--bind", folder / "hosts", "/etc/hosts")

    def container(name, kind="containers"):
        pod = kube.get("deployment", f"aerodet-{name}")["spec"]["template"]["spec"]
        (volume := folder / name).mkdir(exist_ok=True)
        if source := pod["volumes"][0].get("configMap"):
            for file, text in kube.get("configmap", source["name"])["data"].items():
                (volume / file).write_text(text)
        (spec,) = pod[kind]
        words = [word.replace("/volume", str(volume)) for word in [*spec.get("command", [name]), *spec.get("args", [])]]
        return words, {key: value.replace("/volume", str(volume)) for key, value in kube.variables(spec).items()}

    # What the postgres image's entrypoint does. The program refuses to be root.
    _, postgres = container("postgres")
    (folder / "password").write_text(postgres["POSTGRES_PASSWORD"])
    script = """initdb --no-sync -U $POSTGRES_USER -A scram-sha-256 --pwfile password
        echo "host all all all scram-sha-256" >> $PGDATA/pg_hba.conf
        echo "CREATE DATABASE $POSTGRES_USER" | postgres --single postgres
        exec postgres -h '*' -k ''"""
    start("postgres", ["unshare", "--map-user=65534", "--map-group=65534", "sh", "-ec", script], postgres)
    start("minio", *container("minio"))
    assert start("buckets", *container("mlflow", "initContainers")).wait(120) == 0
    wait_for(lambda: listening(5432), 60)
    mlflow = start("mlflow", *container("mlflow"))
    wait_for(lambda: listening(5000) or mlflow.poll() is not None)
    requests.get("http://aerodet-mlflow:5000/health", timeout=120).raise_for_status()
    return kube.variables({"envFrom": [{"configMapRef": {"name": "aerodet"}}, {"secretRef": {"name": "aerodet"}}]})


@pytest.fixture(scope="session")
def ray_cluster(folder, start, settings, tmp_path_factory):
    """The variables of a client. Each node has one core, a network of its own, and folders that nobody else sees."""
    private, token = Path(run("mktemp", "-d", "/tmp/XXXX")), secrets.token_hex(32)
    variables = settings | QUIET | dict.fromkeys(["HOME", "TMPDIR", "RAY_TMPDIR"], str(private))
    variables |= {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": token, "GLOO_SOCKET_IFNAME": "eth0"}
    variables |= {"RAY_enable_metrics_collection": "0", "RAY_worker_niceness": "0"}  # the tests have few cores
    for number, address in enumerate(NODES):
        role = f"--address={NODES[0]}:6379" if number else f"--head --dashboard-host={address}"
        script = f"""mount -t tmpfs none {private}; mount -t tmpfs none {tmp_path_factory.getbasetemp()}
            cd; echo '{{}}' > ray_bootstrap_config.yaml
            until ip link set eth0 up; do sleep 0.1; done
            ip link set lo up; ip address add {address}/24 dev eth0
            exec {Path(sys.executable).with_name("ray")} start {role} --node-ip-address={address} --num-cpus=1 \\
                --object-store-memory=100000000 --block"""
        node = start(f"ray-{number}", ["unshare", "--net", "--mount", "sh", "-ec", script], variables)
        (folder / f"ray-{number}.pid").write_text(str(node.pid))
        own = Path("/proc/self/ns/net").readlink()
        wait_for(lambda node=node, own=own: Path(f"/proc/{node.pid}/ns/net").readlink() != own)
        run("ip", "link", "add", f"node{number}", "type", "veth", "peer", "name", "eth0", "netns", node.pid)
        run("ip", "link", "set", f"node{number}", "master", "hub", "up")
        wait_for(lambda number=number: "Ray runtime started" in (folder / f"ray-{number}.log").read_text())
    yield {"AERODET_RAY_URL": f"http://{NODES[0]}:8265", "RAY_AUTH_TOKEN": token}
    private.rmdir()
