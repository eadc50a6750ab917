"""The Ray that work runs on: a cluster's, or a private one that listens on loopback only and calls nobody."""

import os
import secrets
import shlex
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

ADDRESS_VARIABLE = "AERODET_RAY_ADDRESS"
ON_CLUSTER_VARIABLE = "AERODET_ON_CLUSTER"
HOME_VARIABLE = "AERODET_USER_HOME"

ONE_MACHINE = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # on Linux too, this makes Ray bind 127.0.0.1
    "GLOO_SOCKET_IFNAME": "lo",
    "NCCL_SOCKET_IFNAME": "lo",
    "RAY_AUTH_MODE": "token",
    "RAY_CHDIR_TO_TRIAL_DIR": "0",  # a relative path in the user's variables holds in the workers too
    # Ray's housekeeping takes its time from the training, and nothing here reads these.
    "RAY_TRAIN_ENABLE_PREEMPTION_WATCHER": "0",
    "RAY_TRAIN_METRICS_ENABLED": "0",
    "RAY_enable_metrics_collection": "0",
    "RAY_TRAIN_HEALTH_CHECK_INTERVAL_S": "0.5",
    "RAY_DEDUP_LOGS_SKIP_REGEX": "Failed to query Ray Train Controller",  # said every second without a dashboard
    "RAY_worker_niceness": "0",  # at Ray's default of 15, any other program starves the training
    # By default an idle thread spins for milliseconds, so one other busy program makes training many times slower.
    "GOMP_SPINCOUNT": "3000",
}
TUNE = {
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",  # MLflow has the metrics
    "TUNE_DISABLE_SIGINT_HANDLER": "1",
    "TUNE_DISABLE_STRICT_METRIC_CHECKING": "1",  # a trial that fails at once reports nothing
}


@contextmanager
def ray_session() -> Iterator[None]:
    """Attach to the job's cluster, or to the Ray that a parent started here, or start one for this process's family.

    Ray reads its settings when it is imported, so enter this before that.
    """
    os.environ.update(TUNE)
    if os.environ.get(ON_CLUSTER_VARIABLE):
        import ray

        with ray.init(os.environ.get("RAY_ADDRESS", "auto")):
            yield
        return

    # Ray starts its workers through a shell, and would wait for ever if the interpreter's path holds a space.
    workers = {"py_executable": shlex.quote(sys.executable)}
    if address := os.environ.get(ADDRESS_VARIABLE):
        import ray

        with ray.init(address, runtime_env=workers):
            yield
        return

    os.environ.update(ONE_MACHINE, RAY_AUTH_TOKEN=secrets.token_hex(32))
    import ray

    # Ray's sockets lie in this folder, and the path of a socket must be short.
    with tempfile.TemporaryDirectory(prefix="ray", dir=os.environ.get("RAY_TMPDIR", "/tmp")) as state:
        os.environ[ADDRESS_VARIABLE] = ""  # Ray's workers inherit this, and so know that there is one machine
        with _private_home(Path(state)):
            allowed = len(os.sched_getaffinity(0))  # Ray knows of a container's limit, but not of taskset's or Slurm's
            context = ray.init(
                "local",
                num_cpus=allowed if allowed != os.cpu_count() else None,
                include_dashboard=False,
                object_store_memory=2**27,
                runtime_env=workers,
                _temp_dir=state,
            )
        with context:
            os.environ[ADDRESS_VARIABLE] = ray.get_runtime_context().gcs_address
            try:
                yield
            finally:
                del os.environ[ADDRESS_VARIABLE]


@contextmanager
def _private_home(folder: Path) -> Iterator[None]:
    """A starting Ray asks three clouds' metadata services where it runs, unless its home holds this file."""
    (folder / "ray_bootstrap_config.yaml").write_text("{}")
    os.environ.update({HOME_VARIABLE: str(Path.home()), "HOME": str(folder)})
    try:
        yield
    finally:
        restore_home()


def restore_home() -> None:
    """Ray's workers inherit its private home, but need the user's for credentials and caches."""
    os.environ["HOME"] = os.environ.get(HOME_VARIABLE, str(Path.home()))
