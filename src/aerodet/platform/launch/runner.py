"""The process that `LocalRun` starts: it waits its turn, starts Ray once, and hands the compiled YAML to kfp.local."""

import os
import shutil
import sys
import threading
import warnings
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import yaml
from filelock import FileLock, Timeout
from kfp import components, local
from kfp.local.status import Status
from kfp.local.subprocess_task_handler import SubprocessTaskHandler

from aerodet.platform.launch import executor
from aerodet.platform.launch.compiled import documents
from aerodet.platform.launch.here import grace_seconds
from aerodet.platform.launch.order import chosen_launcher
from aerodet.platform.processes import end_session, exit_now
from aerodet.platform.ray.cluster import ray_session
from aerodet.platform.run import Activity, Run
from aerodet.platform.workspace import Workspace


def execute_pipeline(name: str, scratch: Path, inputs: dict[str, Any]) -> None:
    warnings.filterwarnings("ignore", module="kfp.local")  # of the settings that are meant for pods
    SubprocessTaskHandler.run = _run_task
    local.init(
        local.SubprocessRunner(use_venv=False),
        pipeline_root=str(scratch / "outputs"),
        workspace_root=str(scratch / "workspace"),
    )
    spec, _ = documents(name)
    for component in [spec["root"], *spec["components"].values()]:
        for task in component.get("dag", {}).get("tasks", {}).values():
            task.pop("retryPolicy", None)  # it is for pods, which get evicted
            if "parameterIterator" in task:
                task["iteratorPolicy"] = {"parallelismLimit": 1}  # detectors take turns
    components.load_component_from_text(yaml.safe_dump(spec))(**inputs)


def _run_task(task: SubprocessTaskHandler) -> Status:
    """kfp's own version also rewrites `python3` inside inputs, and breaks on a path with a space."""
    return Status.SUCCESS if executor.run_step(task.full_command, task.env_vars) else Status.FAILURE


def _die_with_parent(scratch: Path) -> None:
    """The parent holds our standard input open, so it closes even if the parent is killed outright."""
    os.read(0, 1)
    end_session(os.getsid(0), grace_seconds())
    shutil.rmtree(scratch, ignore_errors=True)
    os._exit(1)


def main(run_id: str, scratch: Path) -> None:
    threading.Thread(target=_die_with_parent, args=[scratch], daemon=True).start()
    run = Run(Workspace(), run_id)
    turn = FileLock(run.workspace.home / "runs" / "turn.lock")
    try:
        turn.acquire(timeout=0)
    except Timeout:
        run.say("Waiting for another run in this workspace to end.")
        run.put(Activity(label="Waiting"))
        turn.acquire()
    run.put(Activity(label="Starting"))
    executor.warm_up()
    with ray_session() if run.pipeline != "evaluate" and chosen_launcher() == "here" else nullcontext():
        execute_pipeline(run.pipeline, scratch, {"resume_run_id": run_id})
        exit_now()  # the parent ends Ray with the rest of the session


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
