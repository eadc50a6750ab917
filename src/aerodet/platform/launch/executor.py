"""kfp's executor, for steps on this machine. A step spends most of its life importing, so start and end are trimmed."""

import runpy

from aerodet.platform.processes import collect_garbage_rarely, exit_now

if __name__ == "__main__":
    collect_garbage_rarely()
    runpy.run_module("kfp.dsl.executor_main", run_name="__main__")
    exit_now()
