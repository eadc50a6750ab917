"""Executes a run's pipeline on this machine, in a session of its own, and leaves no process behind."""

import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from aerodet.errors import UserError
from aerodet.platform.launch.order import chosen_launcher
from aerodet.platform.processes import end_session
from aerodet.platform.run import Activity, Run

FULL_BELOW_BYTES = 50 * 2**20


def grace_seconds() -> float:
    """A step that launched its work elsewhere needs a moment to stop it there."""
    return 0 if chosen_launcher() == "here" else 15


class LocalRun:
    """A run's traces on this machine: its log, and a lock that is held for as long as it is executed."""

    def __init__(self, run: Run) -> None:
        self.run = run
        self.folder = run.workspace.home / "runs" / run.id
        self.log = self.folder / "log.txt"
        self._lock = FileLock(self.folder / "lock", timeout=1)

    @property
    def abandoned(self) -> bool:
        """Whether it was started in this workspace, and nobody is executing it now."""
        if not self.log.exists():
            return False
        try:
            with self._lock.acquire(timeout=0):
                return True
        except Timeout:
            return False

    @property
    def full_disk(self) -> str:
        """A clause for a failure that could not be recorded, if that is the likely reason."""
        places = [self.folder, Path(self.run.store.uri), Path("/tmp")]
        full = [place for place in places if place.is_dir() and shutil.disk_usage(place).free < FULL_BELOW_BYTES]
        return f", and the disk that holds {full[0]} is full" if full else ""

    def detach(self) -> None:
        """Have it executed by a process that outlives this one, and wait until that has taken it on."""
        self.run.remove(Activity)
        command = [sys.executable, "-P", "-m", "aerodet.api.execution", self.run.id]
        quiet: dict[str, Any] = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.DEVNULL)
        process = subprocess.Popen(command, env=self.run.workspace.child_environment(), start_new_session=True, **quiet)
        threading.Thread(target=process.wait, daemon=True).start()  # or it would end as a zombie
        while process.returncode is None and not self.run.get(Activity):
            time.sleep(0.1)

    @contextmanager
    def claim(self) -> Iterator[None]:
        self.folder.mkdir(parents=True, exist_ok=True)
        try:
            self._lock.acquire()
        except Timeout:
            raise UserError(f"The run {self.run.id} is still running.") from None
        try:
            yield
        finally:
            self._lock.release()

    @contextmanager
    def executing(self) -> Iterator[subprocess.Popen[bytes]]:
        """Start the pipeline. Leaving the block ends it, with all that it started."""
        scratch = Path(tempfile.mkdtemp(prefix="aerodet", dir="/tmp"))
        environment = self.run.workspace.child_environment() | {
            "TMPDIR": str(scratch),
            "RAY_TMPDIR": str(scratch),
            "PYTHONSAFEPATH": "1",  # a file in the user's folder must not stand in for a library
            "PYTHONUNBUFFERED": "1",
        }
        command = [sys.executable, "-m", "aerodet.platform.launch.runner", self.run.id, str(scratch)]
        with (
            self.log.open("ab") as log,
            subprocess.Popen(
                command, env=environment, stdin=subprocess.PIPE, stdout=log, stderr=log, start_new_session=True
            ) as process,
        ):
            try:
                yield process
            finally:
                end_session(process.pid, grace_seconds())
                shutil.rmtree(scratch, ignore_errors=True)
