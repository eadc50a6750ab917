"""Has a step's heavy work done where the launcher says: in this process, as a RayJob, or on a standing cluster."""

import signal
from collections.abc import Callable
from importlib import import_module

from aerodet.config.experiments import Study, Sweep
from aerodet.errors import AerodetError
from aerodet.platform.launch.order import Order, chosen_launcher
from aerodet.platform.run import Failure, Run
from aerodet.steps.job import Job

_MODULES = {"rayjob": "rayjob", "jobs": "jobs_api"}


class Crash(Failure):
    """Why the work failed on the cluster, which tells the launcher no more than an exit status."""


def launch(work: Callable[[str], None], folder: Job | Run) -> None:
    """`work` is a step module's `run_<name>`, and gets the folder's key."""
    if (launcher := chosen_launcher()) == "here":
        work(folder.key)
        return
    run = folder if isinstance(folder, Run) else folder.run
    order = Order.model_validate({"work": work.__name__.removeprefix("run_"), "key": folder.key})
    if order.work in ("train", "search", "study"):
        order.workers = run.training.workers
    if order.work in ("search", "study") and isinstance(run.request, Sweep | Study):
        order.trials = run.request.trials

    folder.remove(Crash)
    run.workspace.tracker.set_status(run.id, "RUNNING")  # an earlier attempt may have ended it
    # A cancelled run's pod gets SIGTERM. As an exception, that passes through the launcher's clean-up.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        import_module(f"aerodet.platform.launch.{_MODULES[launcher]}").carry_out(order)
    except KeyboardInterrupt:
        run.workspace.tracker.set_status(run.id, "KILLED")
        raise SystemExit(128 + signal.SIGTERM) from None
    except AerodetError:
        if crash := folder.get(Crash):
            crash.throw()
        raise
