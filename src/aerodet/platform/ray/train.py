"""Runs a function on a team of Ray Train workers."""

import tempfile
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import ray
import ray.train
import torch
import torch.distributed as dist
from ray.train.torch import TorchConfig, TorchTrainer, get_device
from ray.train.torch.config import _set_torch_distributed_env_vars, _setup_torch_process_group, _TorchBackend

from aerodet.errors import UserError
from aerodet.platform.processes import collect_garbage_rarely
from aerodet.platform.ray.cluster import restore_home
from aerodet.training.team import Team

RESTARTS = 2


def run_on_team(work: Callable[[Team], None], workers: int) -> None:
    """One worker a GPU over NCCL, or workers that share the CPUs over gloo. If one dies, all start again."""
    resources = ray.cluster_resources()
    gpus = int(resources.get("GPU", 0))
    workers = workers or gpus or 1
    if 0 < gpus < workers:
        raise UserError(f"{workers} workers need as many GPUs, and there are {gpus}.")
    cores = resources["CPU"] / workers
    cores = int(cores) if cores >= 1 else int(cores * 1000) / 1000  # Ray takes whole numbers, or a fraction of one

    def start() -> None:
        restore_home()
        collect_garbage_rarely()
        torch.set_num_threads(max(1, int(cores)))
        work(Team(get_device(), dist.group.WORLD))

    # Checkpoints go straight to the store, so Ray's own folder holds nothing worth keeping.
    with tempfile.TemporaryDirectory() as scratch:
        TorchTrainer(
            start,
            torch_config=_OneMachineConfig(backend="nccl" if gpus else "gloo", folder=scratch),
            scaling_config=ray.train.ScalingConfig(
                num_workers=workers, use_gpu=bool(gpus), resources_per_worker={"CPU": cores}
            ),
            run_config=ray.train.RunConfig(
                name="train", storage_path=scratch, failure_config=ray.train.FailureConfig(max_failures=RESTARTS)
            ),
        ).fit()


@dataclass
class _OneMachineConfig(TorchConfig):
    """Workers meet through a file, because PyTorch's TCP rendezvous listens on every interface."""

    folder: str = ""

    @property
    def backend_cls(self) -> type[_TorchBackend]:
        return _OneMachineBackend


class _OneMachineBackend(_TorchBackend):
    def on_start(self, worker_group: Any, backend_config: Any) -> None:
        worker_group.execute(_set_torch_distributed_env_vars)
        shared = {
            "backend": backend_config.backend,
            "world_size": len(worker_group),
            "init_method": f"file://{backend_config.folder}/{uuid.uuid4().hex}",
            "timeout_s": backend_config.timeout_s,
        }
        ray.get(
            [
                worker_group.execute_single_async(rank, _setup_torch_process_group, world_rank=rank, **shared)
                for rank in range(len(worker_group))
            ]
        )
