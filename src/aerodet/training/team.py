"""The workers that train one model together."""

import warnings
from typing import Any, TypeVar

import torch
import torch.distributed as dist
from torch import Tensor, nn

T = TypeVar("T")


class Team:
    """A process group and this worker's device. Without a group, or with one worker, every exchange is free.

    All workers must make the same calls in the same order.
    """

    def __init__(self, device: torch.device | str = "cpu", group: dist.ProcessGroup | None = None) -> None:
        self.device = torch.device(device)
        self.group = group
        self.rank = group.rank() if group else 0
        self.size = group.size() if group else 1
        # Decisions and results pass between the hosts, so that sharing them never waits for a GPU.
        self._hosts: Any = dist.new_group(backend="gloo") if self.size > 1 and self.device.type == "cuda" else group

    @property
    def leads(self) -> bool:
        return self.rank == 0

    def total(self, local: Tensor) -> Tensor:
        """The sum over the workers, written into `local`."""
        if self.size > 1:
            dist.all_reduce(local, group=self.group)
        return local

    def from_leader(self, value: T) -> T:
        box = [value]
        if self.size > 1:
            dist.broadcast_object_list(box, group_src=0, group=self._hosts)
        return box[0]

    def gather(self, value: T) -> list[T]:
        """Every worker's value, by rank."""
        values: list[Any] = [value] * self.size
        if self.size > 1:
            dist.all_gather_object(values, value, group=self._hosts)
        return values

    def share_buffers(self, module: nn.Module) -> None:
        """Give every worker the leader's batch-norm statistics."""
        for buffer in module.buffers() if self.size > 1 else ():
            dist.broadcast(buffer, group_src=0, group=self.group)

    def replicate(self, module: nn.Module) -> nn.Module:
        """The module, with its gradients averaged over the workers as they are computed."""
        if self.size == 1:
            return module
        # The successor of `broadcast_buffers` is missing from the oldest torch that is supported.
        with warnings.catch_warnings(action="ignore", category=FutureWarning):
            return nn.parallel.DistributedDataParallel(
                module, process_group=self.group, broadcast_buffers=False, gradient_as_bucket_view=True
            )
