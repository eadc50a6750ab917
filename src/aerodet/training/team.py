"""The workers that train one model together."""

import operator
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import torch
import torch.distributed as dist
from torch import Tensor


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
        self._exchange: Callable[[Callable[[], object]], object] = operator.call

    @property
    def leads(self) -> bool:
        return self.rank == 0

    def total(self, local: Tensor) -> Tensor:
        """The sum over the workers, written into `local`."""
        if self.size > 1:
            self._exchange(partial(dist.all_reduce, local, group=self.group))
        return local

    def from_leader[T](self, value: T) -> T:
        box = [value]
        if self.size > 1:
            dist.broadcast_object_list(box, group_src=0, group=self._hosts)
        return box[0]

    def gather[T](self, value: T) -> list[T]:
        """Every worker's value, by rank."""
        values: list[Any] = [value] * self.size
        if self.size > 1:
            dist.all_gather_object(values, value, group=self._hosts)
        return values

    def share(self, tensors: Iterable[Tensor]) -> None:
        """Give every worker the leader's values."""
        for tensor in tensors if self.size > 1 else ():
            dist.broadcast(_as_it_lies(tensor.detach()), group_src=0, group=self.group)

    def add_gradients(self, parameters: Iterable[Tensor]) -> None:
        """Sum them over the workers. One exchange after the backward pass, unlike DDP's, fits between CUDA graphs."""
        if self.size > 1:
            own = [_as_it_lies(parameter.grad) for parameter in parameters if parameter.grad is not None]
            torch._foreach_copy_(own, self.total(torch.cat(own)).split([len(each) for each in own]))

    @contextmanager
    def deferring(self, take: Callable[[Callable[[], object]], object]) -> Iterator[None]:
        """Meanwhile, `total` hands its exchange to `take` instead of making it."""
        self._exchange = take
        try:
            yield
        finally:
            self._exchange = operator.call


def _as_it_lies(tensor: Tensor) -> Tensor:
    """A flat view, also of a channels-last tensor."""
    return tensor.as_strided([tensor.numel()], [1])
