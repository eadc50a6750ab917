"""Runs kfp's executor for each step on this machine, in a fork of one process that has the libraries loaded.

A step in a fresh interpreter would spend most of its life importing.
"""

import multiprocessing
import multiprocessing.forkserver
import os
import sys
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from kfp.dsl.executor_main import executor_main

from aerodet.platform.processes import exit_now


def warm_up() -> None:
    """Begin to load the libraries, without waiting for that."""
    multiprocessing.set_forkserver_preload(["aerodet.platform.launch.preloaded"])
    multiprocessing.forkserver.ensure_running()


def run_step(command: Sequence[str], variables: Mapping[str, str]) -> bool:
    """From a component's command, which is a shell's wrapper, the source, and the executor's arguments."""
    warm_up()
    first = command.index("--executor_input")
    with tempfile.TemporaryDirectory() as scratch:
        (source := Path(scratch, "component.py")).write_text(command[first - 1])
        arguments = ["--component_module_path", str(source), *command[first:]]
        step = multiprocessing.get_context("forkserver").Process(
            target=_execute, args=[arguments, {**os.environ, **variables}]
        )
        step.start()
        step.join()
    return step.exitcode == 0


def _execute(arguments: list[str], environment: dict[str, str]) -> None:
    os.environ.update(environment)
    sys.argv[1:] = arguments
    executor_main()
    exit_now()
