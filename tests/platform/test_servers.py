import shutil
import stat

import psutil
import pytest

from aerodet.platform.workspace import Workspace
from tests.helpers import aerodet, aerodet_json, processes_of


@pytest.mark.usefixtures("servers")
def test_up_and_down(home):
    assert shutil.which("minio")
    try:
        variables = aerodet_json("up")
        assert aerodet("up").stdout.splitlines() == [f"export {name}={value}" for name, value in variables.items()]
        workspace = Workspace()
        workspace.store.probe()
        assert (workspace.store.uri, workspace.tracker.uri) == ("s3://aerodet", variables["MLFLOW_TRACKING_URI"])
        sockets = [socket for process in processes_of(home) for socket in process.net_connections()]
        assert {socket.laddr.ip for socket in sockets if socket.status == psutil.CONN_LISTEN} - {"::1"} == {"127.0.0.1"}
        assert stat.S_IMODE((home / "servers" / "state.json").stat().st_mode) == 0o600
    finally:
        aerodet("down")
    assert not processes_of(home)
    assert Workspace().store.uri == str(home / "store")
