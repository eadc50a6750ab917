import os
import shutil
from contextlib import contextmanager
from pathlib import Path

import pytest
import torch

import aerodet.platform
from aerodet.data.demo import generate_demo
from aerodet.platform.servers import Servers
from tests.helpers import subset
from tests.writers import write_visdrone


def pytest_configure():
    """Tests that run side by side each get their own cores, or their threads would spin against each other's."""
    if worker := os.environ.get("PYTEST_XDIST_WORKER"):
        cores, count = sorted(os.sched_getaffinity(0)), int(os.environ["PYTEST_XDIST_WORKER_COUNT"])
        os.sched_setaffinity(0, own := cores[int(worker.removeprefix("gw")) :: count] or cores)
        torch.set_num_threads(len(own))


@pytest.fixture(scope="session", autouse=True)
def _no_user_settings(tmp_path_factory):
    """No test may reach the store, the tracker or the workspace of whoever runs it."""
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith(("AWS_", "MLFLOW_TRACKING", "AERODET_STORE")) and name not in aerodet.platform.QUIET:
                patch.delenv(name)
        patch.setenv("AERODET_HOME", str(tmp_path_factory.mktemp("home")))
        yield


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("AERODET_HOME", str(tmp_path / "work space"))
    return tmp_path / "work space"


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    return generate_demo(tmp_path_factory.mktemp("demo"))


@pytest.fixture(scope="session")
def small(demo):
    return subset(demo, slice(8), slice(5))


@pytest.fixture(scope="session")
def visdrone_folder(demo, tmp_path_factory):
    """Generated scenes in VisDrone's layout."""
    return write_visdrone(tmp_path_factory.mktemp("data") / "scenes", subset(demo, slice(40), slice(7)))


@pytest.fixture(scope="session")
def real_data():
    if not os.environ.get("AERODET_TEST_DATA"):
        pytest.skip("AERODET_TEST_DATA is not set")
    return Path(os.environ["AERODET_TEST_DATA"])


@pytest.fixture(scope="session")
def servers(tmp_path_factory):
    """The variables of a real MinIO and a real MLflow server."""
    if not shutil.which("minio") and not os.environ.get("CI"):
        pytest.skip("minio is not on PATH")
    started = Servers(tmp_path_factory.mktemp("servers"))
    yield started.up()
    started.down()


@pytest.fixture(scope="session")
def using(tmp_path_factory):
    """A context in which a fresh workspace and these variables are in force, for fixtures of any scope."""

    @contextmanager
    def context(variables):
        with pytest.MonkeyPatch.context() as patch:
            for name, value in (variables | {"AERODET_HOME": str(tmp_path_factory.mktemp("home"))}).items():
                patch.setenv(name, value)
            yield

    return context
