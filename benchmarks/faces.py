"""Calls the command and the console as a user would, and times the call."""

import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import requests


def seconds(work: Callable[[], object], repeats: int = 1) -> str:
    times = []
    for _ in range(repeats):
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return f"{statistics.median(times):.2f} s"


def command(*arguments: object) -> float:
    """Returns its peak of memory in MB."""
    # A child starts with its parent's peak on record, so a small process stands between.
    between = "import os, sys; _, status, use = os.wait4(os.spawnv(os.P_NOWAIT, sys.argv[1], sys.argv[1:]), 0); "
    between += "print(use.ru_maxrss); sys.exit(bool(status))"
    words = [sys.executable, "-S", "-c", between, sys.executable, "-m", "aerodet", *map(str, arguments)]
    return int(subprocess.check_output(words).split()[-1]) * 1024 / 1e6


@contextmanager
def console() -> Iterator[Callable[..., Any]]:
    with subprocess.Popen([sys.executable, "-m", "aerodet", "ui", "--port=0"], stdout=subprocess.PIPE) as process:
        assert process.stdout
        root, token = process.stdout.readline().decode().split()[-1].split("/?token=")

        def ask(path: str, body: Any = None) -> requests.Response:
            headers = {"Authorization": f"Bearer {token}"}
            response = requests.request("POST" if body else "GET", root + path, data=body, headers=headers)
            response.raise_for_status()
            return response

        try:
            yield ask
        finally:
            process.terminate()
