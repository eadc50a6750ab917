"""The entry point of every job on a Ray cluster. It does the work that the launcher's order names."""

import os
from importlib import import_module

from aerodet.platform.launch.order import ORDER_VARIABLE, Order
from aerodet.platform.processes import collect_garbage_rarely
from aerodet.platform.ray.cluster import ON_CLUSTER_VARIABLE, ray_session
from aerodet.platform.run import RunFolder
from aerodet.platform.workspace import Workspace
from aerodet.steps.job import explained
from aerodet.steps.launch import Crash


def main() -> None:
    collect_garbage_rarely()
    order = Order.model_validate_json(os.environ[ORDER_VARIABLE])
    os.environ[ON_CLUSTER_VARIABLE] = "1"
    work = getattr(import_module(f"aerodet.steps.{order.work}"), f"run_{order.work}")
    try:
        if order.work in ("evaluate", "assess"):
            with ray_session():
                from aerodet.platform.ray.task import on_one_worker

                on_one_worker(work, order.key)
        else:
            work(order.key)
    except Exception as error:
        RunFolder(Workspace(), order.key).put(Crash.of(explained(error, f"The job {order.name}")))
        raise


if __name__ == "__main__":
    main()
