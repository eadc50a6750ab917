"""A real MinIO and MLflow server for one workspace, on loopback."""

import http.client
import os
import secrets
import shutil
import socket
import subprocess
import sys
import threading
import time
from contextlib import closing, suppress
from pathlib import Path

import psutil
from filelock import FileLock
from pydantic import BaseModel, Field

from aerodet.errors import AerodetError, UserError
from aerodet.files import staged
from aerodet.platform.processes import end_session

HOST = "127.0.0.1"
BUCKET = "s3://aerodet"
START_SECONDS = 120


class _Server(BaseModel):
    port: int = 0
    pid: int = 0
    started: float = 0
    """Tells our process from a later one that was given the same pid."""

    @property
    def running(self) -> bool:
        with suppress(psutil.Error):
            process = psutil.Process(self.pid)
            return abs(process.create_time() - self.started) < 5 and process.status() != psutil.STATUS_ZOMBIE
        return False


class _State(BaseModel):
    """Ports and keys outlive `down`, so that variables which a user exported hold after the next `up`."""

    up: bool = False
    access_key: str = Field(default_factory=lambda: secrets.token_hex(10))
    secret_key: str = Field(default_factory=lambda: secrets.token_hex(20))
    minio: _Server = _Server()
    mlflow: _Server = _Server()

    def variables(self) -> dict[str, str]:
        return {
            "MLFLOW_TRACKING_URI": f"http://{HOST}:{self.mlflow.port}",
            "AERODET_STORE": BUCKET,
            "AWS_ENDPOINT_URL": f"http://{HOST}:{self.minio.port}",
            "AWS_ACCESS_KEY_ID": self.access_key,
            "AWS_SECRET_ACCESS_KEY": self.secret_key,
        }


class Servers:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._state_file = folder / "state.json"

    def variables(self) -> dict[str, str]:
        """Empty unless they are meant to be up. If they died, work fails rather than going somewhere else."""
        state = self._load()
        return state.variables() if state.up else {}

    def up(self) -> dict[str, str]:
        """Start whichever is not running, and return the variables that point at both."""
        self.folder.mkdir(mode=0o700, exist_ok=True)
        with FileLock(self.folder / "lock"):
            state = self._load()
            try:
                if not state.minio.running:
                    self._start_minio(state)
                if not state.mlflow.running:
                    self._start_mlflow(state)
            except BaseException:
                self._stop(state)
                raise
            state.up = True
            self._save(state)
        return state.variables()

    def down(self) -> bool:
        """Stop them and keep their data. False if they were not up."""
        if not self._state_file.exists():
            return False
        with FileLock(self.folder / "lock"):
            state = self._load()
            self._stop(state)
            was_up, state.up = state.up, False
            self._save(state)
        return was_up

    def _load(self) -> _State:
        return _State.model_validate_json(self._state_file.read_bytes()) if self._state_file.exists() else _State()

    def _save(self, state: _State) -> None:
        with staged(self._state_file) as path:
            path.touch(mode=0o600)
            path.write_text(state.model_dump_json(indent=2))

    def _stop(self, state: _State) -> None:
        for server in (state.mlflow, state.minio):
            if server.running:
                end_session(server.pid, grace_seconds=10)

    def _start_minio(self, state: _State) -> None:
        from aerodet.platform.storage.s3 import S3Store

        state.minio.port = _free_port(state.minio.port)
        command = [self._minio_program(), "server", "data", "--address", f"{HOST}:{state.minio.port}"]
        environment = {
            "MINIO_ROOT_USER": state.access_key,
            "MINIO_ROOT_PASSWORD": state.secret_key,
            "MINIO_UPDATE": "off",
            "MINIO_CALLHOME_ENABLE": "off",
            "MINIO_BROWSER": "off",
        }
        self._start(state, "minio", [*command, "--certs-dir", "certs"], environment, "/minio/health/cluster")
        S3Store(BUCKET, self.folder, state.variables()).create_bucket()

    def _start_mlflow(self, state: _State) -> None:
        state.mlflow.port = _free_port(state.mlflow.port)
        command = [*_mlflow_server(state.mlflow.port), "--artifacts-destination", f"{BUCKET}/mlflow"]
        environment = state.variables() | {"MLFLOW_BACKEND_STORE_URI": "sqlite:///mlflow.db"}
        self._start(state, "mlflow", command, environment, "/health")

    def _start(self, state: _State, name: str, command: list[str], environment: dict[str, str], health: str) -> None:
        server: _Server = getattr(state, name)
        log = self.folder / f"{name}.log"
        # A user's own cloud settings must not redirect these servers.
        inherited = {key: value for key, value in os.environ.items() if not key.startswith(("AWS_", "MINIO_"))}
        inherited.pop("MLFLOW_S3_ENDPOINT_URL", None)
        with log.open("ab") as output:
            process = subprocess.Popen(
                command,
                cwd=self.folder,
                env=inherited | environment | {"AWS_EC2_METADATA_DISABLED": "true", "NO_PROXY": HOST},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        server.pid, server.started = process.pid, psutil.Process(process.pid).create_time()
        self._save(state)
        _await(process, server.port, health, log)

    def _minio_program(self) -> str:
        """The one on PATH or beside Python. Failing that, conda-forge's build is installed into the workspace."""
        own = self.folder / "minio" / "bin" / "minio"
        if program := shutil.which("minio") or shutil.which(Path(sys.prefix, "bin", "minio")) or shutil.which(own):
            return str(Path(program).resolve())
        installer = next(filter(None, map(shutil.which, ("micromamba", "mamba", "conda"))), None)
        if installer is None:
            raise UserError("MinIO is not installed; put `minio` on PATH, or micromamba so that it can be installed.")
        options = ["--yes", "--quiet", "--override-channels", "--channel", "conda-forge", "--prefix", own.parents[1]]
        if subprocess.run([installer, "create", *map(str, options), "minio-server"], stdout=2).returncode:
            raise AerodetError("conda-forge's minio-server could not be installed; put `minio` on PATH.")
        return str(own)


class MlflowViewer:
    """MLflow's UI for a tracker that has no server. It takes half a gigabyte, so it starts when it is first wanted."""

    def __init__(self, folder: Path, environment: dict[str, str]) -> None:
        self._log = folder / "mlflow-ui.log"
        self._environment = environment | {"MLFLOW_BACKEND_STORE_URI": environment["MLFLOW_TRACKING_URI"]}
        self._starting = threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None

    def address(self) -> str:
        with self._starting, self._log.open("ab") as output:
            if self._process is None or self._process.poll() is not None:
                self._port = _free_port(0)
                self._process = subprocess.Popen(
                    [*_mlflow_server(self._port), "--no-serve-artifacts"],
                    cwd=self._log.parent,
                    env=self._environment,
                    stdout=output,
                    stderr=output,
                    start_new_session=True,
                )
                _await(self._process, self._port, "/health", self._log)
        return f"http://{HOST}:{self._port}"

    def stop(self) -> None:
        if self._process and self._process.poll() is None:
            end_session(self._process.pid, grace_seconds=3)


def _mlflow_server(port: int) -> list[str]:
    return [sys.executable, "-m", "mlflow", "server", "--host", HOST, "--port", str(port), "--workers", "1"]


def _await(process: subprocess.Popen[bytes], port: int, health: str, log: Path) -> None:
    deadline = time.monotonic() + START_SECONDS
    while not _healthy(port, health):
        if process.poll() is not None or time.monotonic() > deadline:
            raise AerodetError(f"A server did not start; its log is {log}.")
        time.sleep(0.1)


def _free_port(preferred: int) -> int:
    try:
        listener = socket.create_server((HOST, preferred))
    except OSError:
        listener = socket.create_server((HOST, 0))
    with listener:
        return listener.getsockname()[1]


def _healthy(port: int, path: str) -> bool:
    with suppress(OSError, http.client.HTTPException), closing(http.client.HTTPConnection(HOST, port, 2)) as server:
        server.request("GET", path)
        return server.getresponse().status == 200
    return False
