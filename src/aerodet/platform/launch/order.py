"""A step's work, as it is handed to a Ray cluster."""

import os
import zlib
from typing import Literal

from pydantic import BaseModel, Field

from aerodet.errors import UserError

ENTRYPOINT = "python -m aerodet.steps"
"""It is the same for every job. What to do goes in a variable, so no input can change the command."""
ORDER_VARIABLE = "AERODET_ORDER"
LAUNCHERS = ("here", "rayjob", "jobs")


class Order(BaseModel):
    work: Literal["train", "search", "study", "evaluate", "assess"]
    key: str = Field(pattern=r"^runs/[0-9a-f]{32}(/detectors/[a-z0-9][a-z0-9_-]*)?$")
    """Of the folder in the store that says all the rest."""
    workers: int = 1
    """0 stands for one pod's worth."""
    trials: int = 0

    @property
    def name(self) -> str:
        """The same at every attempt, so that a step which is retried finds its job."""
        return f"aerodet-{self.key.split('/')[1][:12]}-{self.work}-{zlib.crc32(self.key.encode()):08x}"


def chosen_launcher() -> str:
    launcher = os.environ.get("AERODET_LAUNCHER") or "here"
    if launcher not in LAUNCHERS:
        raise UserError(f"AERODET_LAUNCHER should be here, rayjob or jobs, not {launcher!r}.")
    return launcher
