"""Runs a function on one worker."""

from collections.abc import Callable
from typing import Any

import ray

from aerodet.platform.ray.cluster import restore_home
from aerodet.platform.ray.shape import Shape


def on_one_worker[T](function: Callable[..., T], *arguments: Any) -> T:
    """With a GPU if the cluster has one. A job's driver runs on the head, which has none."""
    shape = Shape.fit(1)

    def call() -> T:
        restore_home()
        return function(*arguments)

    try:
        return ray.get(ray.remote(call).options(num_cpus=shape.cores, num_gpus=shape.gpus).remote())
    except ray.exceptions.RayTaskError as error:
        raise error.cause from error
