"""Runs a function on a team of Ray Train workers."""

import os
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

from aerodet.platform.processes import collect_garbage_rarely
from aerodet.platform.ray.cluster import ADDRESS_VARIABLE, restore_home
from aerodet.platform.ray.shape import Shape
from aerodet.training.team import Team

type Work = Callable[[Team], None]

RESTARTS = 1


def run_on_team(work: Work, shape: Shape) -> None:
    """One worker a GPU over NCCL, or workers that share the CPUs over gloo. If one dies, all start again."""

    def start() -> None:
        _settle_in(shape)
        work(Team(get_device(), dist.group.WORLD))

    backend = "nccl" if shape.gpus else "gloo"
    # Checkpoints go straight to the store, so Ray's own folder holds nothing, and nodes need not share it.
    with tempfile.TemporaryDirectory() as scratch:
        one_machine = ADDRESS_VARIABLE in os.environ
        # A team that has a cluster to itself goes on without a lost node, and grows again when one joins.
        elastic = not one_machine and shape.teams == 1 and shape.workers > 1
        workers: Any = (1, shape.workers) if elastic else shape.workers
        TorchTrainer(
            start,
            torch_config=_OneMachineConfig(backend, folder=scratch) if one_machine else TorchConfig(backend),
            scaling_config=ray.train.ScalingConfig(
                num_workers=workers, use_gpu=bool(shape.gpus), resources_per_worker=shape.resources
            ),
            run_config=ray.train.RunConfig(
                name=f"train-{uuid.uuid4().hex[:8]}",
                storage_path=scratch,
                failure_config=ray.train.FailureConfig(max_failures=RESTARTS),
            ),
        ).fit()


def run_alone(work: Work, shape: Shape) -> None:
    """In this process, which Ray has given one worker's resources. It saves the seconds that a team takes to start."""
    _settle_in(shape)
    work(Team(torch.device("cuda", 0) if shape.gpus else "cpu"))


def _settle_in(shape: Shape) -> None:
    restore_home()
    collect_garbage_rarely()
    torch.set_num_threads(max(1, int(shape.cores)))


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
