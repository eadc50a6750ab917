"""Starting and ending our own processes."""

import gc
import os
import sys
import time
from contextlib import suppress
from typing import NoReturn

import psutil


def collect_garbage_rarely() -> None:
    """At the default rate, the collector takes a tenth of the time of importing torch or MLflow."""
    gc.set_threshold(100_000)


def exit_now() -> NoReturn:
    """For a process whose work is saved. Taking the interpreter apart would cost most of a second."""
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(0)


def end_session(session: int, grace_seconds: float = 0) -> None:
    """End every other process of a session that we started. Ray's workers leave their group, but not the session."""
    for process in _members(session) if grace_seconds else ():
        with suppress(psutil.NoSuchProcess):
            process.terminate()
    deadline = time.monotonic() + grace_seconds
    while members := _members(session):
        for process in members if time.monotonic() >= deadline else ():
            with suppress(psutil.NoSuchProcess):
                process.kill()
        time.sleep(0.05)


def _members(session: int) -> list[psutil.Process]:
    members = []
    for pid in psutil.pids():
        with suppress(OSError, psutil.Error):
            if pid != os.getpid() and os.getsid(pid) == session:
                process = psutil.Process(pid)
                members += [process] * (process.status() != psutil.STATUS_ZOMBIE)
    return members
