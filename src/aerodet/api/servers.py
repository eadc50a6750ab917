"""A MinIO and an MLflow server on this machine."""

from aerodet.platform.workspace import Workspace


def up() -> dict[str, str]:
    """Start both on loopback. The workspace uses them until `down`; the variables point other programs at them."""
    return Workspace().servers.up()


def down() -> bool:
    """Stop both and keep their data. False if they were not up."""
    return Workspace().servers.down()
