import os
import signal
import subprocess
import sys
import threading

import pytest

from aerodet.forks import forked

INTERRUPTED = """
import signal, sys, time
from aerodet.forks import forked

def work():
    print("working", flush=True)
    time.sleep(int(sys.argv[2]))
    return "finished"

signal.signal(signal.SIGINT, getattr(signal, sys.argv[1]))
try:
    with forked(1, work) as start:
        print(start().result())
except KeyboardInterrupt:
    print("stopped")
"""


def test_helpers_inherit_what_cannot_be_pickled():
    lock = threading.Lock()
    with forked(2, lambda number: (number, lock.locked(), os.getpid())) as start:
        number, locked, pid = start(7).result()
    assert (number, locked) == (7, False) and pid != os.getpid()


@pytest.mark.parametrize(
    ("handler", "seconds", "end"), [("default_int_handler", "600", "stopped"), ("SIG_IGN", "1", "finished")]
)
def test_a_busy_helper_heeds_ctrl_c_as_its_parent_does(handler, seconds, end):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    process = subprocess.Popen([sys.executable, "-c", INTERRUPTED, handler, seconds], start_new_session=True, **pipes)
    try:
        assert process.stdout.readline() == "working\n"
        os.killpg(process.pid, signal.SIGINT)
        assert process.communicate(timeout=60) == (f"{end}\n", "")
    finally:
        process.kill()
