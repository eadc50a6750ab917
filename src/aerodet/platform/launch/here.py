"""Executes a run's pipeline on this machine, in a session of its own, and leaves no process behind."""

import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from aerodet.errors import UserError
from aerodet.platform.processes import end_session
from aerodet.platform.run import Run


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
                end_session(process.pid)
                shutil.rmtree(scratch, ignore_errors=True)
