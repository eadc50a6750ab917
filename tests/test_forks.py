import os
import signal
import subprocess
import sys
import threading

from aerodet.forks import forked

INTERRUPTED = """
import time
from aerodet.forks import forked

def work():
    print("working", flush=True)
    time.sleep(600)

try:
    with forked(1, work) as start:
        start().result()
except KeyboardInterrupt:
    print("stopped")
"""


def test_helpers_inherit_what_cannot_be_pickled():
    lock = threading.Lock()
    with forked(2, lambda number: (number, lock.locked(), os.getpid())) as start:
        number, locked, pid = start(7).result()
    assert (number, locked) == (7, False) and pid != os.getpid()


def test_ctrl_c_ends_a_busy_helper_quietly():
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    process = subprocess.Popen([sys.executable, "-c", INTERRUPTED], start_new_session=True, **pipes)
    try:
        assert process.stdout.readline() == "working\n"
        os.killpg(process.pid, signal.SIGINT)
        assert process.communicate(timeout=60) == ("stopped\n", "")
    finally:
        process.kill()
