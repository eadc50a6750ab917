"""Starts a run in the background, and watches it, for tests that break something meanwhile."""

import signal
import subprocess
from contextlib import contextmanager
from functools import partial

from aerodet.platform.run import Run
from aerodet.platform.workspace import Workspace
from aerodet.steps.job import Job
from tests.helpers import COMMAND, wait_for

SAVING_EVERY_STEP = ["--detectors", "scout-n", "--set", "width=0.25", "--set", "train.checkpoint_seconds=0"]


@contextmanager
def started(*arguments):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    # Tests that a shell started in the background ignore Ctrl-C, and would pass that on.
    heed_ctrl_c = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen([*COMMAND, *map(str, arguments)], preexec_fn=heed_ctrl_c, **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


def the_job(name):
    (tracked,) = wait_for(lambda: [run for run in Workspace().tracker.runs() if run.info.run_name == name])
    return Job(Run(Workspace(), tracked.info.run_id), "scout-n")


def further(job, steps=2):
    """Waits until the training has saved so many more steps."""

    def saved():
        return int(max(job.store.keys(job.checkpoints_key), default="0" * 21)[-21:-12])

    goal = saved() + steps
    wait_for(lambda: saved() >= goal)
